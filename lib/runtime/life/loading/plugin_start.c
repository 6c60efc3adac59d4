// `flip cc` links this into libraries without start files, whose _init would tell FLIP of them.

__attribute__((weak, visibility("default"))) void __gmon_start__(void);

// The program's own constructors start at 101.
__attribute__((constructor(0))) static void AnnouncePlugin(void) {
  if (__gmon_start__) __gmon_start__();
}
