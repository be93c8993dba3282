#include "core/code/snapshot_store.h"
#include "tests/support/sandbox.h"

#include <QDir>

using namespace pitwall;
using namespace pitwall::test;

class FreezeTest : public QObject {
    Q_OBJECT

    struct Project : Sandbox {
        QByteArray commit = shell("mkdir -p p/data p/src/pkg; cd p; git init -q; echo 'echo one' >run.sh; echo gone "
                                  ">gone; echo 'V = 1' >src/pkg/__init__.py;"
                                  "printf 'data/\\nout/\\nunused/\\n' >.gitignore; echo rows >data/train; git add .; "
                                  "git commit -qm first; git rev-parse HEAD");

        QString queue(const QString& script, const QStringList& options = {"--freeze", "--hold"}) const {
            return submit(options + QStringList{"--cwd", path("p"), "--shell", "--", script});
        }
        QByteArray logOnceReleased(const QString& id) const {
            output({"release", id});
            finished(id);
            return log(id);
        }
        qsizetype snapshots() const {
            return QDir(textOf(paths().snapshots())).entryList(QDir::Dirs | QDir::NoDotAndDotDot).size();
        }
    };

private slots:
    void everyJobRecordsItsCodeAndASweepSaysIfItDiffers() {
        const Project box;
        const QString first =
            box.queue("sh run.sh; echo {n} >result; echo 'echo two' >run.sh.new", {"--sweep", "n=1,2", "--hold"});
        QCOMPARE(box.logOnceReleased(first), "one\n");
        QCOMPARE(box.job(first)["code"]["commit"], QString(box.commit));
        QCOMPARE(box.job(first)["code"]["dirty"], false);
        QCOMPARE(box.job(first)["code"]["frozen"], false);
        box.shell("mv p/run.sh.new p/run.sh");
        QCOMPARE(box.logOnceReleased("2"), "two\n");
        QCOMPARE(box.job("2")["code"]["dirty"], true);
        VERIFY_CONTAINS(box.pitwall({"results", "s1"}).err, "2 versions of the code");
        VERIFY_CONTAINS(box.pitwall({"diff", "1", "2"}).err, "only with --freeze");
        QVERIFY(box.job(box.submit({"--wait", "--", "true"}))["code"]["commit"].isNull());
    }

    void aFrozenJobRunsWhatWasQueuedAndUsesIgnoredFoldersInPlace() {
        const Project box;
        box.shell("cd p; echo 'echo edited' >run.sh; echo 'echo new' >'new one.sh'; rm gone; ln -s ../beside link; "
                  "echo near >../beside");
        const QString id = box.queue("sh " + box.path("p/run.sh") +
                                     "; sh 'new one.sh'; test ! -e gone; cat data/train link ../beside; mkdir -p "
                                     "out/a; echo 1 >out/a/model; echo 2 >plot");
        box.shell("cd p; echo 'echo later' >run.sh; rm 'new one.sh'; echo more >data/train");
        QCOMPARE(box.logOnceReleased(id), "edited\nnew\nmore\nnear\nnear\n");
        const QJsonObject job = box.job(id);
        QVERIFY(job["code"]["frozen"].toBool() && job["code"]["dirty"].toBool());
        QCOMPARE(job["cwd"], box.path("p"));
        QCOMPARE(fileContent(box.path("p/out/a/model")), "1\n");
        QVERIFY(!QFile::exists(box.path("p/unused")));

        QVERIFY(box.log(box.output({"rerun", "--wait", id}).trimmed()).startsWith("edited\n"));
        const QString fresh = box.output({"rerun", "--current-code", "--wait", id}).trimmed();
        QVERIFY(box.log(fresh).startsWith("later\n"));
        VERIFY_CONTAINS(box.output({"diff", id, fresh}), "-echo edited\n+echo later");

        box.output({"clear", "1", "2", "3"});
        removeUnusedSnapshots(box.paths().snapshots(), {}, TimePoint::max());
        QCOMPARE(QDir(job["frozen_cwd"].toString())
                     .entryList(QDir::AllEntries | QDir::Hidden | QDir::System | QDir::NoDotAndDotDot),
                 QStringList{"plot"});
        QCOMPARE(box.shell("cat p/out/a/model p/data/train beside"), "1\nmore\nnear");
    }

    void aSnapshotIsStoredOnceUnlessAJobHasChangedIt() {
        const Project box;
        box.queue("true");
        const QString vandal = box.queue("echo 'echo spoilt' >run.sh");
        QCOMPARE(box.snapshots(), 1);
        box.logOnceReleased(vandal);
        QCOMPARE(box.logOnceReleased(box.queue("sh run.sh")), "one\n");
        QCOMPARE(box.snapshots(), 2);
        box.output({"run", "--dry-run", "--freeze", "--cwd", box.path("p/data"), "--", "true"});
        QCOMPARE(box.snapshots(), 2);
    }

    void submodulesAndFoldersOutsideGitAreFrozenToo() {
        const Project box;
        box.shell("mkdir p/inner plain; cd p/inner; git init -q; echo a >a; git add a; git commit -qm a; echo b >b; cd "
                  "..; git add inner 2>/dev/null; echo c >../plain/c");
        const QString nested = box.queue("cat inner/a inner/b");
        const QString plain = box.submit({"--freeze", "--hold", "--cwd", box.path("plain"), "--", "cat", "c"});
        box.shell("rm -r p/inner/? plain/c");
        QCOMPARE(box.logOnceReleased(nested), "a\nb\n");
        QCOMPARE(box.logOnceReleased(plain), "c\n");
    }

    void anEditableInstallIsRedirectedOrNamed() {
        const Project box;
        box.shell(PITWALL_PYTHON " -m venv --without-pip env; cd env/lib/*/site-packages; echo " + box.path("p/src") +
                  " >__editable__.pkg-1.pth; for name in pkg other; do mkdir $name-1.dist-info; echo '{\"dir_info\": "
                  "{\"editable\": true}}' >$name-1.dist-info/direct_url.json; done");
        const Outcome queued = box.pitwall({"run", "--freeze", "--hold", "--cwd", box.path("p"), "--python-env",
                                            box.path("env"), "--", "python", "-c", "import pkg; print(pkg.V)"});
        VERIFY_CONTAINS(queued.err, "will reach the job: other.");
        box.shell("echo 'V = 22' >p/src/pkg/__init__.py");
        QCOMPARE(box.logOnceReleased(queued.out.trimmed()), "1\n");
    }

    void oneTooLargeIsRefusedWithItsLargestFiles() {
        const Project box;
        box.shell("truncate -s 300M p/model.pt; truncate -s 9G p/data/ignored");
        const Outcome refused = box.pitwall({"run", "--freeze", "--cwd", box.path("p"), "--", "true"});
        QCOMPARE(refused.status, 2);
        VERIFY_CONTAINS(refused.err, "The largest are model.pt (300 MiB)");
        QVERIFY(box.list("jobs").isEmpty());
    }
};

PITWALL_SUITE(FreezeTest, engine)
#include "freeze_test.moc"
