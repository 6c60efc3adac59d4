// Functions whose symbols are new, long or cloned. A thread with little stack opens this file as a plug-in.
#include <dlfcn.h>
#include <pthread.h>

#include <climits>
#include <clocale>
#include <concepts>
#include <type_traits>
#include <utility>

#ifdef PLUGIN
namespace mesh {

template <typename Left, typename Right>
struct Pair {};
template <int kLevels>
struct Doubled {
  using Type = Pair<typename Doubled<kLevels - 1>::Type, typename Doubled<kLevels - 1>::Type>;
};
template <>
struct Doubled<0> {
  using Type = int;
};
template <typename Inner>
struct Box {};
template <int kLevels>
struct Boxed {
  using Type = Box<typename Boxed<kLevels - 1>::Type>;
};
template <>
struct Boxed<0> {
  using Type = int;
};

template <typename T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
void Refine(T) {}
void Smooth(std::floating_point auto) {}
template <int... kIndexes>
void Unrolled(std::integer_sequence<int, kIndexes...>) {}
void Huge(Doubled<14>::Type*) {}
void Deep(Boxed<250>::Type*) {}
__attribute__((target_clones("avx2", "default"))) void Scale(float*) {}

}  // namespace mesh

extern "C" void größe() {}

extern "C" void Entry() {
  mesh::Refine(1);
  mesh::Smooth(1.0);
  mesh::Unrolled(std::make_integer_sequence<int, 300>());
  mesh::Huge(nullptr);
  mesh::Deep(nullptr);
  mesh::Scale(nullptr);
  größe();
}
#else
int main(int, char** arguments) {
  std::setlocale(LC_ALL, "C.UTF-8");
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 2 * PTHREAD_STACK_MIN);
  pthread_t thread;
  void* plugin = nullptr;
  pthread_create(
      &thread, &attributes, [](void* path) { return dlopen(static_cast<char*>(path), RTLD_LAZY); },
      arguments[1]);
  pthread_join(thread, &plugin);
  reinterpret_cast<void (*)()>(dlsym(plugin, "Entry"))();
}
#endif
