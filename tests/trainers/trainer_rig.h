#pragma once

#include "tests/clusters/cluster_rig.h"
#include "tests/ui/window_rig.h"
#include "ui/devices/device_card.h"

#include <QComboBox>
#include <QFileDialog>
#include <QRegularExpression>
#include <QTimer>

namespace pitwall::test {

/// The real window beside the engine that tests/trainers/run has started, for jobs that use real PyTorch.
class TrainerRig : public WindowRig {
public:
    explicit TrainerRig(ClusterRig& box) : WindowRig(withTarget(box)), m_box(box) {}

    QString target() const { return m_box.engine == "local" ? "local" : "far"; }

    /// Through the launch form. The command runs in tests/trainers, with PyTorch's environment active.
    void launch(const QString& name, const QString& command, int gpus) {
        click("launchJob");
        const QWidget* form = QApplication::activeModalWidget();
        if (target() == "local") {
            form->findChild<QComboBox*>("python_env")->setCurrentText(pyTorchFolder());
        } else {
            auto* places = form->findChild<QComboBox*>("on");
            EVENTUALLY(places->findText(target()) >= 0);
            places->setCurrentText(target());
        }
        fill("name", name);
        fill("command", command);
        fill("cwd", PITWALL_SOURCE_DIR "/tests/trainers");
        fill("gpus", QString::number(gpus));
        click("launch");
        EVENTUALLY_EQUAL(text("jobTitle").right(name.size()), name);
    }

    /// The ids of the devices whose cards name the job.
    QJsonArray cardsOf(const QString& name) const {
        QJsonArray ids;
        for (const DeviceCard* card : window.findChildren<DeviceCard*>()) {
            if (card->isVisible() && card->accessibleDescription().contains(name))
                ids.append(textOf(card->device().id));
        }
        return ids;
    }

    /// What the pattern's group captures in each line of the log view that it matches.
    QStringList inLog(const QString& pattern) const {
        QStringList captured;
        for (const auto& match :
             QRegularExpression(pattern, QRegularExpression::MultilineOption).globalMatch(text("log")))
            captured.append(match.captured(1));
        return captured;
    }

    /// Through the sidebar and its file dialog.
    QJsonObject exported() const {
        const QString path = m_box.path("exported.json");
        QFile::remove(path);
        QTimer answering;
        QObject::connect(&answering, &QTimer::timeout, [&] {
            if (QDialog* dialog = qobject_cast<QFileDialog*>(QApplication::activeModalWidget())) {
                fill("fileNameEdit", path);
                dialog->accept();
            }
        });
        answering.start(20);
        click("export");
        if (!QTest::qWaitFor([&] { return QFile::exists(path); }, patienceMs))
            QTest::qFail("nothing was exported", __FILE__, __LINE__);
        return QJsonDocument::fromJson(fileContent(path)).object();
    }

private:
    static QString pyTorchFolder() { return qEnvironmentVariable("PITWALL_TEST_TRAINERS"); }

    static const ClusterRig& withTarget(ClusterRig& box) {
        box.addTarget({"--setup", QString("export PATH='%1/bin':$PATH").arg(pyTorchFolder())});
        // The window then has an engine of its own, as on a desktop.
        box.output({"engine", "stop"});
        return box;
    }

    const ClusterRig& m_box;
};

} // namespace pitwall::test
