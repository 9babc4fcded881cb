#pragma once

#include <atomic>

namespace twinwalk {

/// A lazily initialized value. Racing threads each create one and the first is published, so no
/// lock is held while a callback runs or the process forks.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete get(); }

  /// Null until it is created.
  T* get() const { return value_.load(std::memory_order_acquire); }

  template <class Factory>
  T& get_or_create(const Factory& create) {
    if (get() == nullptr) {
      T* created = new T(create());
      if (T* expected = nullptr; !value_.compare_exchange_strong(expected, created)) delete created;
    }
    return *get();
  }

 private:
  std::atomic<T*> value_ = nullptr;
};

}  // namespace twinwalk
