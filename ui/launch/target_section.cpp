#include "ui/launch/target_section.h"

#include "ui/kit/controls.h"
#include "ui/kit/form.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QPlainTextEdit>

namespace pitwall {
namespace {

QLineEdit* lineOf(QWidget* input) {
    const auto* choice = qobject_cast<QComboBox*>(input);
    return choice ? choice->lineEdit() : static_cast<QLineEdit*>(input);
}

} // namespace

TargetSection::TargetSection(Form& form)
    : m_form(form), m_partition(editableChoice("partition", {})), m_account(editableChoice("account", {})),
      m_nameSpace(editableChoice("namespace", {})),
      m_mounts(codeEdit("mount", tr("host:/data, nfs:SERVER:/DIR:/PATH, pvc:CLAIM:/PATH or v3io, one a line"), 2)),
      m_onWorkers(new QCheckBox(tr("Run on every worker of the node, not on this machine"))),
      m_tpus(lineEdit("tpus", tr("None; or 1, 2, 4 or 8"))) {
    using enum TargetKind;
    setLayout(form.beginSection());
    m_onWorkers->setObjectName("on_workers");
    const auto add = [&](const QString& title, QWidget* input, FieldText JobEdit::*field,
                         std::vector<std::optional<TargetKind>> kinds) {
        form.addRow(title, input);
        m_rows.emplace_back(input, std::move(kinds));
        if (field)
            m_texts.emplace_back(input, field);
    };
    add(tr("Partition"), m_partition, &JobEdit::partition, {Slurm});
    add(tr("Account"), m_account, &JobEdit::account, {Slurm});
    add(tr("Nodes"), lineEdit("nodes", tr("1; each gets the resources asked for")), &JobEdit::nodes, {Slurm});
    add(tr("Image"), lineEdit("image", {}), &JobEdit::image, {Kubernetes});
    add(tr("Namespace"), m_nameSpace, &JobEdit::nameSpace, {Kubernetes});
    add(tr("Mounts"), m_mounts, nullptr, {Kubernetes});
    add({}, m_onWorkers, nullptr, {CloudTpu});
    add(tr("Directory there"), lineEdit("worker_cwd", {}), &JobEdit::workerDirectory,
        {Ssh, Slurm, Kubernetes, Ray, CloudTpu});
    // A count of chips is part of what the job needs, so a target that has none must refuse it and not hide it.
    add(tr("TPU chips"), m_tpus, nullptr, {std::nullopt, Ssh, Slurm, Kubernetes, Ray, CloudTpu});
}

bool TargetSection::shows(const QWidget* input) const {
    return std::ranges::any_of(
        m_rows, [&](const auto& row) { return row.first == input && std::ranges::count(row.second, m_kind) > 0; });
}

void TargetSection::setTarget(const TargetStatus* status) {
    m_kind = status ? std::optional(status->target.kind) : std::nullopt;
    for (const auto& [input, kinds] : m_rows)
        m_form.setRowVisible(input->objectName().toStdString(), shows(input));
    if (!status)
        return;

    const ClusterOptions& defaults = status->target.defaults;
    const auto suggest = [this](const char* field, const FieldText& usual, const QString& otherwise) {
        lineOf(findChild<QWidget*>(field))->setPlaceholderText(usual ? toQt(*usual) : otherwise);
    };
    suggest("partition", defaults.partition, tr("The cluster's default"));
    suggest("account", defaults.account, tr("Your default"));
    suggest("namespace", defaults.nameSpace, {});
    suggest("image", defaults.image, tr("Like pytorch/pytorch:latest"));
    suggest("worker_cwd", {},
            status->target.isCluster() ? tr("As the target's settings map it") : tr("The workers' home folder"));
    offerChoices(m_partition, status->offers.partitions);
    offerChoices(m_account, status->offers.accounts);
    offerChoices(m_nameSpace, status->offers.nameSpaces);
}

void TargetSection::readInto(JobEdit& edit) const {
    for (const auto& [input, field] : m_texts) {
        if (const QString text = lineOf(input)->text().trimmed(); shows(input) && !text.isEmpty())
            edit.*field = text.toStdString();
    }
    for (const QString& line : m_mounts->toPlainText().split('\n')) {
        if (shows(m_mounts) && !line.trimmed().isEmpty())
            edit.mounts.push_back(line.trimmed().toStdString());
    }
    edit.onWorkers = shows(m_onWorkers) && m_onWorkers->isChecked();
    edit.resources.tpus = m_tpus->text().toStdString();
}

void TargetSection::setEdit(const JobEdit& edit) {
    for (const auto& [input, field] : m_texts)
        lineOf(input)->setText(toQt((edit.*field).value_or("")));
    m_mounts->setPlainText(toQt(join(edit.mounts, "\n")));
    m_onWorkers->setChecked(edit.onWorkers.value_or(false));
    m_tpus->setText(toQt(edit.resources.tpus.value_or("")));
}

} // namespace pitwall
