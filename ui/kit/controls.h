#pragma once

// Small builders, so that the code of a layout nests as the screen does. Users' text is never read as markup.

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>

#include <QMargins>
#include <QPaintEvent>
#include <QWidget>
#include <string_view>
#include <variant>

class QComboBox;
class QLineEdit;
class QPlainTextEdit;
class QScrollArea;
class QTableWidget;
class QLayout;

namespace pitwall {

inline QString toQt(std::string_view text) {
    return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

/// The parts between the separators, less those that are blank.
std::vector<std::string> piecesOf(const QString& text, char separator);
/// For a tooltip, which would otherwise guess whether its text is HTML.
QString plainTooltip(const QString& text);
/// With a capital and a full stop.
QString asSentence(QString text);

struct Stretch {};

struct LayoutItem {
    LayoutItem(QWidget* widget, int stretch = 0) : content(widget), weight(stretch) {}
    LayoutItem(QLayout* layout, int stretch = 0) : content(layout), weight(stretch) {}
    LayoutItem(Stretch) : content(Stretch{}), weight(1) {}

    std::variant<QWidget*, QLayout*, Stretch> content;
    int weight;
};

QBoxLayout* row(std::initializer_list<LayoutItem> items, int spacing = 8, QMargins margins = {});
QBoxLayout* column(std::initializer_list<LayoutItem> items, int spacing = 8, QMargins margins = {});
QWidget* widgetWith(QLayout* layout);
QScrollArea* scrolling(QWidget* content);

/// Sets a property that the style sheet selects on.
void setStyleProperty(QWidget* widget, const char* name, const QVariant& value);
/// `tone` is "muted", "warning", "bad", or for a button "primary".
QLabel* label(const QString& text = {}, const char* tone = "");
QLabel* wrappedLabel(const QString& text = {}, const char* tone = "");
QLabel* heading(const QString& text, double scale);
QPushButton* button(const QString& text, const char* name, const char* tone = "");
/// With less padding, for a button inside a panel.
QPushButton* compact(QPushButton* button);
QLineEdit* lineEdit(const char* name, const QString& placeholder);
QPlainTextEdit* codeEdit(const char* name, const QString& placeholder, int lines);

int heightForLines(const QPlainTextEdit& edit, int lines);
QComboBox* editableChoice(const char* name, const QString& placeholder);
/// A blank and then these. What the user has typed is kept.
void offerChoices(QComboBox* choice, const std::vector<std::string>& items);
/// Rows of text, of which one can be selected.
QTableWidget* plainTable(const QStringList& headings);

/// One line that is cut with an ellipsis in place of widening its window.
class ElidedLabel : public QLabel {
public:
    explicit ElidedLabel(const char* tone = "");
    void setFullText(const QString& text);

private:
    void paintEvent(QPaintEvent* event) override;
};

} // namespace pitwall
