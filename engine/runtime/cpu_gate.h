#pragma once

#include <condition_variable>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>

namespace millrace {

/// Lets a fixed number of threads work at once, and decides which goes next: by priority, then by the age of the run.
/// Nothing is preempted, but a thread gives its turn up whenever it waits, and between calls once it has had it a
/// while.
class CpuGate {
public:
  /// One run's, or one part of a run's, claim on the gate.
  struct Client {
    std::shared_ptr<CpuGate> gate;
    std::int64_t priority = 0;
    std::int64_t arrival = 0;
    /// The most turns that it may have at once.
    int limit = 1;
    int turns = 0;
  };

  explicit CpuGate(int width) : free_(width) {}

  /// The calling thread's turn. Take it with no lock held. Once `stop` is requested it no longer waits.
  class Turn {
  public:
    Turn(Client& client, std::stop_token stop);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

  private:
    friend CpuGate;
    /// With `yields`, it gives up the turn that it has only once it is in the queue, so no lower priority slips in.
    void enter(bool yields = false);
    void leave();

    Client& client_;
    std::stop_token stop_;
    std::chrono::steady_clock::time_point since_;
  };

  /// Gives up the thread's turn, if it has one, for as long as it lives. Destroy it with no lock held.
  class Pause {
  public:
    Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

  private:
    Turn* turn_;
  };

  /// Keeps a search that never yields from holding its turn for ever.
  static void yieldIfDue();

private:
  struct Waiter {
    Client* client;
    std::condition_variable_any wake;
    bool isAdmitted = false;
  };

  void admitWaiters();

  std::mutex mutex_;
  std::list<Waiter*> waiters_;
  int free_;
};

} // namespace millrace
