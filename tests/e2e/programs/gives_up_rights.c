// Usage: gives_up_rights STEP... Takes the steps, and then says which threads have other rights than the main
// one.
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <sched.h>
#include <sys/fsuid.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "phases.h"

enum { kUser = 4242, kUnsupported = 77 };
int capset(void* header, const void* sets);

static int proc;  // It outlasts chroot().

UNTRACED static void describe(const char* task, char* text) {
  char path[300];
  sprintf(path, "self/task/%s/status", task);
  FILE* status = fdopen(openat(proc, path, O_RDONLY), "r");
  REQUIRE(status != NULL);
  for (char line[1000]; fgets(line, sizeof line, status) != NULL;) {
    static const char* const kFields[] = {"Uid", "Gid", "Groups", "Cap", "NoNewPrivs"};
    for (int i = 0; i < 5; ++i) {
      if (strncmp(line, kFields[i], strlen(kFields[i])) == 0) text = stpcpy(text, line);
    }
  }
  fclose(status);
  static const char* const kLinks[] = {"root", "ns/user", "ns/mnt", "ns/net"};
  for (int i = 0; i < 4; ++i) {
    struct stat file;
    sprintf(path, "self/task/%s/%s", task, kLinks[i]);
    REQUIRE(fstatat(proc, path, &file, 0) == 0);
    text += sprintf(text, "%s %lu\n", kLinks[i], file.st_ino);
  }
}

UNTRACED static DIR* list(const char* path) {
  DIR* directory = fdopendir(openat(proc, path, O_RDONLY));
  REQUIRE(directory != NULL);
  return directory;
}

UNTRACED static void compare_threads(void) {
  char own[4000] = "";
  char other[4000];
  long threads = 0;
  DIR* tasks = list("self/task");
  for (const struct dirent* task; (task = readdir(tasks)) != NULL;) {
    if (task->d_name[0] == '.') continue;
    describe(task->d_name, threads++ == 0 ? own : other);
    if (threads > 1 && strcmp(own, other) != 0) printf("thread %s has\n%s", task->d_name, other);
  }
  closedir(tasks);
  tell("threads", threads);
}

UNTRACED static void print_descriptors(void) {
  for (int descriptor = 0; descriptor < 2048; ++descriptor) {
    if (fcntl(descriptor, F_GETFD) >= 0) printf("descriptor %d\n", descriptor);
  }
}

UNTRACED static int drop_capabilities(int is_raw) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  const struct __user_cap_data_struct none[2] = {{0}};
  return is_raw ? syscall(SYS_capset, &header, none) : capset(&header, none);
}

UNTRACED static int forbid_new_files(void) {
  const struct landlock_ruleset_attr rules = {LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_WRITE_FILE};
  const int set = syscall(SYS_landlock_create_ruleset, &rules, sizeof rules, 0);
  return set < 0 || syscall(SYS_landlock_restrict_self, set, 0) != 0 || close(set) != 0;
}

// Joins the user namespace of a child that has made one.
UNTRACED static int join_childs_namespace(void) {
  const pid_t child = fork();
  if (child == 0) _exit(unshare(CLONE_NEWUSER) != 0 || raise(SIGSTOP) != 0);
  int status;
  if (waitpid(child, &status, WUNTRACED) != child || !WIFSTOPPED(status)) return -1;
  char path[100];
  sprintf(path, "/proc/%d/ns/user", child);
  const int file = open(path, O_RDONLY);
  REQUIRE(kill(child, SIGCONT) == 0 && wait_for(child) == 0);
  return setns(file, CLONE_NEWUSER) != 0 || close(file) != 0;
}

UNTRACED static void* toggle_user(void* rounds) {
  for (long i = 0; i < (long)rounds; ++i) REQUIRE(seteuid(0) == 0 && seteuid(kUser) == 0 || errno == EPERM);
  return NULL;
}

UNTRACED static int toggle_in_threads(void) {
  const pthread_t other = start_thread(toggle_user, (void*)100);
  toggle_user((void*)100);
  join(other);
  return setgid(getgid());
}

UNTRACED static void* leave_network(void* unused) { return (void*)(long)unshare(CLONE_NEWNET); }

UNTRACED static int wait_for_child(void) {
  const pid_t child = fork();
  if (child == 0) _exit(0);
  return wait_for(child);
}

UNTRACED static int take(const char* step) {
#define STEP(name, call) \
  if (strcmp(step, name) == 0) return (call)
  const gid_t group = kUser;
  STEP("setuid", setuid(kUser));
  STEP("setgid", setgid(kUser));
  STEP("seteuid", seteuid(kUser));
  STEP("setegid", setegid(kUser));
  STEP("setreuid", setreuid(kUser, kUser));
  STEP("setregid", setregid(kUser, kUser));
  STEP("setresuid", setresuid(kUser, kUser, kUser));
  STEP("setresgid", setresgid(kUser, kUser, kUser));
  STEP("setfsuid", setfsuid(kUser) != 0 || setfsuid(-1) != kUser);
  STEP("setfsgid", setfsgid(kUser) != 0 || setfsgid(-1) != kUser);
  STEP("setgroups", setgroups(1, &group));
  STEP("initgroups", initgroups("nobody", kUser));
  STEP("raw_setresuid", syscall(SYS_setresuid, kUser, kUser, kUser));
  STEP("capset", drop_capabilities(0));
  STEP("raw_capset", drop_capabilities(1));
  STEP("bounding_set", prctl(PR_CAPBSET_DROP, CAP_NET_RAW, 0, 0, 0));
  STEP("no_new_privs", prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  STEP("raw_no_new_privs", syscall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  STEP("landlock", forbid_new_files());
  STEP("chroot", chroot("jail") != 0 || chdir("/") != 0);
  STEP("new_user", unshare(CLONE_NEWUSER));
  STEP("raw_new_user", syscall(SYS_unshare, CLONE_NEWUSER));
  STEP("new_mounts", unshare(CLONE_NEWNS) != 0 || mount("", "/", "", MS_REC | MS_PRIVATE, "") != 0);
  STEP("cover_directory", mount("none", get_current_dir_name(), "tmpfs", 0, ""));
  STEP("new_pids", unshare(CLONE_NEWPID));
  STEP("setns", join_childs_namespace());
  STEP("thread_leaves_network", join(start_thread(leave_network, NULL)) != NULL);
  STEP("toggle_in_threads", toggle_in_threads());
  STEP("close_all", (closefrom(proc + 1), 0));
  STEP("fail", setresuid(-1, -1, -1) != 0 || chroot("missing") == 0 || errno != ENOENT);
  STEP("child", wait_for_child());
  STEP("daemon", daemon(1, 1));
  STEP("pause", (after(), pause()));
  abort();
}

int main(int argc, char** argv) {
  proc = open("/proc", O_PATH);
  before();
  for (int i = 1; i < argc; ++i) {
    if (take(argv[i]) == 0) continue;
    perror(argv[i]);
    return kUnsupported;
  }
  after();
  compare_threads();
  if (getenv("HAS_NO_THREAD") == NULL) print_descriptors();
}
