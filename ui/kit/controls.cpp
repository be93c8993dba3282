#include "ui/kit/controls.h"

#include "ui/kit/theme.h"
#include "ui/kit/word_layout.h"

#include <QTableWidget>

#include <QComboBox>
#include <QHeaderView>
#include <QLayout>
#include <QLineEdit>
#include <QPainter>
#include <QPlainTextEdit>
#include <QScrollArea>
#include <QSizePolicy>
#include <QStyle>
#include <algorithm>

namespace pitwall {
namespace {

QBoxLayout* box(QBoxLayout::Direction direction, std::initializer_list<LayoutItem> items, int spacing,
                QMargins margins) {
    auto* layout = new QBoxLayout(direction);
    layout->setSpacing(spacing);
    layout->setContentsMargins(margins);
    for (const LayoutItem& item : items) {
        if (auto* const* widget = std::get_if<QWidget*>(&item.content))
            layout->addWidget(*widget, item.weight);
        else if (auto* const* inner = std::get_if<QLayout*>(&item.content))
            layout->addLayout(*inner, item.weight);
        else
            layout->addStretch(item.weight);
    }
    return layout;
}

} // namespace

std::vector<std::string> piecesOf(const QString& text, char separator) {
    std::vector<std::string> pieces;
    for (const QString& piece : text.split(separator)) {
        if (!piece.trimmed().isEmpty())
            pieces.push_back(piece.toStdString());
    }
    return pieces;
}

QString plainTooltip(const QString& text) {
    constexpr qsizetype longest = 2000;
    return text.isEmpty() ? text : "<p style='white-space: pre-wrap'>" + text.left(longest).toHtmlEscaped() + "</p>";
}

QString asSentence(QString text) {
    if (!text.isEmpty())
        text[0] = text[0].toUpper();
    return text.isEmpty() || text.endsWith('.') || text.endsWith('?') ? text : text + '.';
}

QBoxLayout* row(std::initializer_list<LayoutItem> items, int spacing, QMargins margins) {
    return box(QBoxLayout::LeftToRight, items, spacing, margins);
}

QBoxLayout* column(std::initializer_list<LayoutItem> items, int spacing, QMargins margins) {
    return box(QBoxLayout::TopToBottom, items, spacing, margins);
}

QWidget* widgetWith(QLayout* layout) {
    auto* widget = new QWidget;
    widget->setLayout(layout);
    return widget;
}

QScrollArea* scrolling(QWidget* content) {
    auto* area = new QScrollArea;
    content->setObjectName("scrolled");
    area->setWidget(content);
    area->setWidgetResizable(true);
    area->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    area->setFocusPolicy(Qt::NoFocus);
    return area;
}

void setStyleProperty(QWidget* widget, const char* name, const QVariant& value) {
    if (widget->property(name) == value)
        return;
    widget->setProperty(name, value);
    widget->style()->unpolish(widget);
    widget->style()->polish(widget);
}

QLabel* label(const QString& text, const char* tone) {
    auto* made = new QLabel;
    made->setTextFormat(Qt::PlainText);
    made->setText(text);
    made->setProperty("tone", tone);
    return made;
}

QLabel* wrappedLabel(const QString& text, const char* tone) {
    QLabel* made = label(text, tone);
    made->setWordWrap(true);
    made->setTextInteractionFlags(Qt::TextSelectableByMouse);
    // Otherwise one long path would set the least width of the whole window.
    made->setMinimumWidth(1);
    return made;
}

QLabel* heading(const QString& text, double scale) {
    QLabel* made = label(text);
    made->setFont(textFont(scale, QFont::DemiBold));
    return made;
}

QPushButton* button(const QString& text, const char* name, const char* tone) {
    auto* made = new QPushButton(text);
    made->setObjectName(name);
    made->setProperty("tone", tone);
    made->setAutoDefault(false);
    made->setFocusPolicy(Qt::TabFocus);
    return made;
}

QPushButton* compact(QPushButton* button) {
    button->setProperty("compact", true);
    button->setFont(textFont(0.9));
    return button;
}

QLineEdit* lineEdit(const char* name, const QString& placeholder) {
    auto* made = new QLineEdit;
    made->setObjectName(name);
    made->setPlaceholderText(placeholder);
    return made;
}

QPlainTextEdit* codeEdit(const char* name, const QString& placeholder, int lines) {
    constexpr int padding = 5;
    auto* made = new QPlainTextEdit;
    auto* document = new QTextDocument(made);
    document->setDocumentLayout(new WordLayout(document));
    made->setDocument(document);
    made->setObjectName(name);
    made->setPlaceholderText(placeholder);
    made->setFont(codeFont());
    made->setTabChangesFocus(true);
    made->document()->setDocumentMargin(padding);
    made->setFixedHeight(heightForLines(*made, lines));
    return made;
}

int heightForLines(const QPlainTextEdit& edit, int lines) {
    return edit.fontMetrics().lineSpacing() * lines + 2 * static_cast<int>(edit.document()->documentMargin()) + 6;
}

QComboBox* editableChoice(const char* name, const QString& placeholder) {
    auto* choice = new QComboBox;
    choice->setObjectName(name);
    choice->setEditable(true);
    choice->setInsertPolicy(QComboBox::NoInsert);
    choice->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    choice->lineEdit()->setPlaceholderText(placeholder);
    return choice;
}

void offerChoices(QComboBox* choice, const std::vector<std::string>& items) {
    QStringList wanted{QString()};
    std::ranges::transform(items, std::back_inserter(wanted), toQt);
    wanted.removeDuplicates();
    QStringList present;
    for (int index = 0; index < choice->count(); ++index)
        present.append(choice->itemText(index));
    if (present == wanted)
        return;
    const QSignalBlocker notByTheUser(choice);
    const QSignalBlocker norTyped(choice->lineEdit());
    const QString typed = choice->currentText();
    choice->clear();
    choice->addItems(wanted);
    choice->setEditText(typed);
}

QTableWidget* plainTable(const QStringList& headings) {
    auto* table = new QTableWidget(0, static_cast<int>(headings.size()));
    table->setHorizontalHeaderLabels(headings);
    table->horizontalHeader()->setSectionResizeMode(QHeaderView::Stretch);
    table->horizontalHeader()->setDefaultAlignment(Qt::AlignLeft);
    table->horizontalHeader()->setHighlightSections(false);
    table->verticalHeader()->hide();
    table->setShowGrid(false);
    table->setWordWrap(false);
    table->setTabKeyNavigation(false);
    table->setSelectionBehavior(QTableWidget::SelectRows);
    table->setSelectionMode(QTableWidget::SingleSelection);
    table->setEditTriggers(QTableWidget::NoEditTriggers);

    return table;
}

ElidedLabel::ElidedLabel(const char* tone) {
    setTextFormat(Qt::PlainText);
    setProperty("tone", tone);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
}

void ElidedLabel::setFullText(const QString& text) {
    setText(text);
    setToolTip(plainTooltip(text));
}

void ElidedLabel::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    painter.drawText(rect(), Qt::AlignVCenter, fontMetrics().elidedText(text(), Qt::ElideRight, width()));
}

} // namespace pitwall
