#include "core/targets/registry/backend_factory.h"
#include "tests/support/queue_rig.h"

#include <QTemporaryDir>

using namespace pitwall;
using namespace pitwall::test;

/// All that a vendor takes, besides the line that adds it to the monitor.
class AcmeGpus : public DeviceProvider {
public:
    DriverStatus driver{DriverState::Ready};

    std::optional<std::string> gpuVendor() const override { return "Acme"; }

    void sample(const std::vector<Placement>&, SampleReceiver receiver) override {
        receiver({driver, {{.device = {.id = "ACME-0", .index = 0, .name = "Acme X1", .simulated = true}}}});
    }

    Grant grant(const DeviceSample& sample, const GrantRequest& request) const override {
        return {{std::string("ACME_VISIBLE_DEVICES=") + (request.includes(sample.cards.front().device) ? "0" : "")}};
    }
};

class SecondVendorTest : public QObject {
    Q_OBJECT

    static std::shared_ptr<AcmeGpus> openWithAcme(QueueRig& rig) {
        const auto acme = std::make_shared<AcmeGpus>();
        rig.monitor.add(acme);
        rig.runner.emplace(rig.context(), rig.monitor, [] {});
        rig.open(openLocalBackend(rig.context(), rig.monitor, *rig.runner));
        return acme;
    }

    static QByteArray variablesOfAJobOn(QueueRig& rig, const char* gpuType) {
        JobSpec spec{
            .command = {"echo acme=$ACME_VISIBLE_DEVICES cuda=$CUDA_VISIBLE_DEVICES"}, .shell = true, .directory = "/"};
        spec.resources.gpus = 1;
        spec.resources.gpuType = gpuType;
        const JobId id = rig.submit(spec).front();
        if (!runUntil(rig.loop, [&] { return rig.state(id) == "succeeded"; }))
            return QByteArray::fromStdString(rig.state(id));
        return fileContent(textOf(rig.paths.jobLog(id)));
    }

private slots:
    void aJobSeesItsOwnCardAndNoneOfTheOtherVendors() {
        const QTemporaryDir folder;
        QueueRig rig(folder.path());
        openWithAcme(rig);
        QCOMPARE(variablesOfAJobOn(rig, "Acme"), "acme=0 cuda=\n");
        QCOMPARE(variablesOfAJobOn(rig, "Simulated"), "acme= cuda=0\n");
        rig.runner->sayFarewell();
    }

    void oneDriversTroubleBarsOnlyItsOwnCards() {
        const QTemporaryDir folder;
        QueueRig rig(folder.path());
        openWithAcme(rig)->driver = {DriverState::Unreadable, "It has crashed."};
        QVERIFY(runUntil(rig.loop, [&] { return !rig.queue.devices().empty(); }));
        QCOMPARE(variablesOfAJobOn(rig, "Simulated"), "acme= cuda=0\n");

        QCOMPARE(rig.queue.devices().back().unavailableReason, "cannot be read");
        QCOMPARE(rig.health.events().size(), 1);
        VERIFY_CONTAINS(rig.health.events().front().message, "The Acme driver cannot be read");
        rig.runner->sayFarewell();
    }
};

PITWALL_SUITE(SecondVendorTest, engine, threaded)
#include "second_vendor_test.moc"
