#pragma once

#include "tests/clusters/cluster_rig.h"

namespace pitwall::test {

/// A cluster whose nodes have a stand-in for nvidia-smi, and whose site has an exporter.
class MonitoredRig : public ClusterRig {
public:
    MonitoredRig() {
        writeFile(path("bin/nvidia-smi"), fileContent(PITWALL_SOURCE_DIR "/tests/support/fake_nvidia_smi"), true);
    }
    ~MonitoredRig() { exportText({}); }

    /// See fake_nvidia_smi.
    void setNode(const QString& node, const QByteArray& cards) const {
        writeAtomically(path("bin/cards." + node).toStdString(), cards.toStdString()).orThrow();
    }

    void exportText(const QString& text) const {
        writeAtomically((engineFolder + "/textfile/gpus.prom").toStdString(), text.toStdString()).orThrow();
    }

    /// As dcgm-exporter has it.
    static QString dcgmCard(const QString& labels, int load, int xid = 0) {
        return QString("DCGM_FI_DEV_GPU_UTIL{%1} %2\nDCGM_FI_DEV_FB_USED{%1} 2048\nDCGM_FI_DEV_FB_FREE{%1} 6144\n"
                       "DCGM_FI_DEV_GPU_TEMP{%1} 50\nDCGM_FI_DEV_POWER_USAGE{%1} 200\nDCGM_FI_DEV_XID_ERRORS{%1} %3\n")
            .arg(labels)
            .arg(load)
            .arg(xid);
    }

    /// `name` is like "n1/gpu0".
    const QJsonObject gpu(const QString& name) const { return findIn("devices", "id", "far/" + name); }

    /// The load of each GPU of a node, with "-" for none.
    QString loads(const QString& node) const {
        QStringList all;
        for (const auto each : list("devices")) {
            if (const QJsonObject device = each.toObject(); device["host"] == node)
                all += device["utilization_percent"].isNull() ? "-"
                                                              : QString::number(device["utilization_percent"].toInt());
        }
        return all.join(' ');
    }

    /// The distinct loads in a GPU's history, in order.
    QString pastLoads(const QString& name, const QStringList& range) const {
        QStringList seen;
        for (const auto each : json(QStringList("history") + range)["series"].toArray()) {
            const QJsonObject series = each.toObject();
            if (series["subject"] != "far/" + name || series["metric"] != "utilization_percent")
                continue;
            for (const auto value : series["max"].toArray()) {
                if (!value.isNull() && !seen.endsWith(QString::number(value.toInt())))
                    seen += QString::number(value.toInt());
            }
        }
        return seen.join(' ');
    }

    QString readingProblems() const { return QString::fromUtf8(pitwall({"devices"}).err); }
};

} // namespace pitwall::test
