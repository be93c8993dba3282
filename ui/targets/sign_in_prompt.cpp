#include "ui/targets/sign_in_prompt.h"

#include "ui/kit/controls.h"
#include "ui/kit/question.h"

#include <QDialog>
#include <QLineEdit>

#include <future>

namespace pitwall {
namespace {

using Answer = std::promise<std::optional<std::string>>;

void ask(QWidget* parent, const std::string& question, const std::shared_ptr<Answer>& answer) {
    QLineEdit* secret = isOpenQuestion(question) ? nullptr : lineEdit("secret", {});
    const QString text = toQt(question).trimmed();
    // The dialog holds the promise, so closing it unanswered breaks that.
    if (!secret)
        return confirm(parent,
                       {QObject::tr("Trust this host?"), text.section("\nAre you sure", 0, 0), QObject::tr("Trust it")},
                       [answer] { answer->set_value("yes"); });

    secret->setEchoMode(QLineEdit::Password);
    secret->setAccessibleName(text);
    confirm(parent,
            {QObject::tr("Sign in"), QObject::tr("It goes to ssh alone, and is not kept."), QObject::tr("Sign in"),
             widgetWith(column({wrappedLabel(text), secret})), "primary"},
            [answer, secret] { answer->set_value(secret->text().toStdString()); });
    secret->setFocus();
    QObject::connect(secret, &QLineEdit::returnPressed, static_cast<QDialog*>(secret->window()), &QDialog::accept);
}

} // namespace

Prompter promptOver(QWidget* parent, std::stop_token stop) {
    return [parent, stop = std::move(stop),
            declined = false](const std::string& question) mutable -> std::optional<std::string> {
        // ssh would ask twice more.
        if (declined)
            return std::nullopt;
        auto answer = std::make_shared<Answer>();
        auto awaited = answer->get_future();
        QMetaObject::invokeMethod(parent,
                                  [parent, question, answer = std::move(answer)] { ask(parent, question, answer); });
        while (awaited.wait_for(Duration(50)) != std::future_status::ready && !stop.stop_requested()) {
        }
        try {
            return stop.stop_requested() ? std::nullopt : awaited.get();
        } catch (const std::future_error&) {
            declined = true;
            return std::nullopt;
        }
    };
}

} // namespace pitwall
