// A Qt plug-in that measures a window from inside its real program, and prints a name and a figure on each line.
// "probe" ends the program after its first useful paint; "probe:N" waits for N jobs and goes on to use it;
// "probe:results" uses the Results page; and "probe:cluster" watches the target "uni".

#include "tests/perf/measure.h"

#include <QApplication>
#include <QCheckBox>
#include <QGenericPlugin>
#include <QHeaderView>
#include <QLineEdit>
#include <QPushButton>
#include <QScrollBar>
#include <QTableView>
#include <QTimer>

#include <fstream>

using namespace pitwall::test;

namespace {

void print(std::string_view name, double figure) {
    fmt::print("{} {}\n", name, figure);
}

void spin(int milliseconds) {
    QEventLoop loop;
    QTimer::singleShot(milliseconds, Qt::PreciseTimer, &loop, &QEventLoop::quit);
    loop.exec();
}

/// The longest time by the clock in which the window's thread could not have answered a key.
double stallDuring(const std::function<void()>& work) {
    double longest = 0;
    double last = millisecondsOn(CLOCK_MONOTONIC);
    QTimer heartbeat;
    QObject::connect(&heartbeat, &QTimer::timeout, [&] {
        const double now = millisecondsOn(CLOCK_MONOTONIC);
        longest = std::max(longest, now - std::exchange(last, now));
    });
    heartbeat.start(1);
    work();
    spin(100);
    return longest;
}

double percentOfACore(int watchedMs) {
    const double before = millisecondsOn(CLOCK_PROCESS_CPUTIME_ID);
    spin(watchedMs);
    return 100 * (millisecondsOn(CLOCK_PROCESS_CPUTIME_ID) - before) / watchedMs;
}

double peakMegabytes() {
    std::ifstream status("/proc/self/status");
    double kibibytes = 0;
    for (std::string word; status >> word && word != "VmHWM:";) {
    }
    status >> kibibytes;
    return kibibytes * 1024 / 1e6;
}

template <class Widget>
Widget* inSight(const QWidget& window, const QString& name = {}) {
    const auto all = window.findChildren<Widget*>(name);
    const auto found = std::ranges::find_if(all, &QWidget::isVisible);
    return found == all.end() ? nullptr : *found;
}

void tour(QWidget& window, int jobs) {
    const auto open = [&](const char* page) { inSight<QPushButton>(window, page)->click(); };
    spin(1000);
    QTableView* shown = nullptr;
    print("loading", stallDuring([&] {
              print("loaded", millisecondsOf([&] {
                        open("pageJobs");
                        shown = inSight<QTableView>(window);
                        while (shown->model()->rowCount() < jobs)
                            spin(2);
                    }));
          }));
    QTableView& table = *shown;
    print("scroll", stallDuring([&] {
              for (int step = 100; step >= 0; --step, spin(16))
                  table.verticalScrollBar()->setValue(table.verticalScrollBar()->maximum() * step / 100);
          }));
    print("scrolled-memory", peakMegabytes());
    const auto untilRowsMove = [&](const std::function<void()>& change) {
        QEventLoop loop;
        QObject::connect(table.model(), &QAbstractItemModel::layoutChanged, &loop, &QEventLoop::quit);
        return millisecondsOf([&] { change(), loop.exec(); });
    };
    double slowest = 0;
    print("sort", stallDuring([&] {
              for (int column = table.model()->columnCount() - 1; column >= 0; --column, spin(300))
                  slowest = std::max(slowest, untilRowsMove([&] { table.sortByColumn(column, Qt::DescendingOrder); }));
          }));
    print("sorted", std::exchange(slowest, 0));
    print("filter", stallDuring([&] {
              for (const char* typed : {"l", "llama", "llama failed", "yesterday", "nothing", ""})
                  slowest =
                      std::max(slowest, untilRowsMove([&] { inSight<QLineEdit>(window, "filter")->setText(typed); }));
          }));
    print("filtered", slowest);
    print("select", stallDuring([&] {
              table.selectAll();
              spin(100);
              untilRowsMove([&] { table.sortByColumn(0, Qt::AscendingOrder); });
              table.selectRow(0);
          }));
    for (const char* page : {"pageJobs", "pageHealth", "pageOverview"}) {
        open(page);
        spin(1000);
        print(page, percentOfACore(10'000));
    }
    window.showMinimized();
    print("minimised", percentOfACore(10'000));
}

/// Each chart says how many lines it has.
void tourResults(QWidget& window) {
    const auto isDrawn = [&] {
        return std::ranges::count_if(window.findChildren<QWidget*>(), [](const QWidget* widget) {
                   return widget->isVisible() && widget->accessibleDescription().startsWith("200 lines");
               }) == 2;
    };
    spin(1000);
    print("stall", stallDuring([&] {
              print("drawn", millisecondsOf([&] {
                        inSight<QPushButton>(window, "pageResults")->click();
                        while (!isDrawn())
                            spin(5);
                        window.repaint();
                    }));
              for (int row = 0; row < 10; ++row, spin(100))
                  inSight<QTableView>(window)->selectRow(row);
              inSight<QCheckBox>(window, "curveLog")->click();
              for (const char* typed : {"n", "n<", "n<100", ""}) {
                  spin(200);
                  inSight<QLineEdit>(window, "resultsFilter")->setText(typed);
              }
              spin(500);
          }));
}

/// A minute has two polls and four rounds of readings.
void tourCluster(QWidget& window) {
    const auto isListed = [&] {
        const auto* entry = inSight<QAbstractButton>(window, "target.uni");
        return entry && entry->accessibleDescription().endsWith("of 10000 free");
    };
    print("loading-stall", stallDuring([&] {
              while (!isListed())
                  spin(20);
              spin(10'000);
          }));
    for (const std::string page : {"target.uni", "pageOverview", "pageHealth"}) {
        print(page + "-stall", stallDuring([&] {
                  inSight<QAbstractButton>(window, QString::fromStdString(page))->click();
                  spin(16'000);
              }));
        print(page, percentOfACore(30'000));
    }
}

class PaintWatch : public QObject {
public:
    explicit PaintWatch(QString tour) : m_tour(std::move(tour)) { qApp->installEventFilter(this); }

    bool eventFilter(QObject* receiver, QEvent* event) override {
        if (event->type() == QEvent::Paint && receiver->isWidgetType()) {
            if (QWidget* window = static_cast<QWidget*>(receiver)->window(); isUseful(*window)) {
                qApp->removeEventFilter(this);
                QTimer::singleShot(0, this, [this, window] { painted(*window); });
            }
        }
        return false;
    }

private:
    /// A window that has a table must show both jobs and devices.
    bool isUseful(const QWidget& window) const {
        const auto* table = inSight<QTableView>(window);
        const auto isMap = [](const QWidget* widget) {
            return widget->isVisible() &&
                   (widget->inherits("pitwall::DeviceMap") || widget->inherits("pitwall::DeviceCard"));
        };
        return !table || m_tour == "results" || m_tour == "cluster" ||
               (table->model()->rowCount() > 0 && std::ranges::any_of(window.findChildren<QWidget*>(), isMap));
    }

    void painted(QWidget& window) const {
        print("painted", millisecondsOn(CLOCK_MONOTONIC));
        if (m_tour == "results")
            tourResults(window);
        else if (m_tour == "cluster")
            tourCluster(window);
        else if (m_tour.toInt() > 0)
            tour(window, m_tour.toInt());
        print("memory", peakMegabytes());
        QApplication::exit();
    }

    QString m_tour;
};

} // namespace

class Probe : public QGenericPlugin {
    Q_OBJECT
    Q_PLUGIN_METADATA(IID QGenericPluginFactoryInterface_iid FILE "probe.json")
public:
    QObject* create(const QString&, const QString& tour) override { return new PaintWatch(tour); }
};

#include "probe.moc"
