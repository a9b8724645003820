// Names that mean something else in a C++ program. Each is followed by a space.
#pragma once

#include <string_view>

namespace cutec::codegen {

inline constexpr std::string_view cppKeywords =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char16_t "
    "char32_t char8_t class co_await co_return co_yield compl concept const const_cast consteval "
    "constexpr constinit continue contract_assert decltype default delete do double dynamic_cast "
    "else enum explicit export extern false float for friend goto if inline int long mutable "
    "namespace new noexcept not not_eq nullptr operator or or_eq private protected public "
    "register reinterpret_cast requires return short signed sizeof static static_assert "
    "static_cast struct switch template this thread_local throw true try typedef typeid typename "
    "typeof union unsigned using virtual void volatile wchar_t while xor xor_eq ";

// Those that generated code itself uses.
inline constexpr std::string_view runtimeNames =
    "CUTEC_TRY CUstream cutec cutecStatus int16_t int32_t int64_t int8_t size_t std uint16_t "
    "uint32_t uint64_t uint8_t ";

// The macros of the compiler and the C library that look like ordinary names.
inline constexpr std::string_view commonMacros =
    "BUFSIZ EOF HUGE_VAL INFINITY NAN NULL _tolower _toupper alloca assert assert_perror be16toh "
    "be32toh be64toh errno htobe16 htobe32 htobe64 htole16 htole32 htole64 i386 isascii "
    "issubnormal le16toh le32toh le64toh linux makedev math_errhandling offsetof "
    "pthread_cleanup_pop pthread_cleanup_push sa_handler sa_sigaction sched_priority setjmp "
    "si_addr si_addr_lsb si_arch si_band si_call_addr si_fd si_int si_lower si_overrun si_pid "
    "si_pkey si_ptr si_status si_stime si_syscall si_timerid si_uid si_upper si_utime si_value "
    "sigmask st_atime st_ctime st_mtime stderr stdin stdout strdupa strndupa toascii unix va_arg "
    "va_copy va_end va_start ";

// What C and POSIX declare globally, where a namespace cannot have the same name. The `f` and `l`
// forms of the math functions are left out.
inline constexpr std::string_view globalNames =
    "FILE _exit a64l abort abs accept access acct acos acosh alarm aligned_alloc arc4random "
    "arc4random_buf arc4random_uniform asctime asin asinh asprintf at_quick_exit atan atan2 atanh "
    "atexit atof atoi atol basename bcmp bcopy bind brk bsearch btowc bzero calloc canonicalize "
    "canonicalize_file_name cbrt ceil chdir chmod chown chroot clearenv clearerr clock "
    "clock_adjtime clock_getcpuclockid clock_getres clock_gettime clock_nanosleep clock_settime "
    "clone close close_range closefrom confstr connect copy_file_range copysign cos cosh creat "
    "crypt ctermid ctime cuserid daddl daemon daylight ddivl dfmal difftime dim3 div "
    "dl_find_object dladdr dladdr1 dlclose dlerror dlinfo dlmopen dlopen dlsym dlvsym dmull "
    "dprintf drand48 drand48_data drem dsqrtl dsubl dup dup2 dup3 duplocale dysize eaccess ecvt "
    "endusershell environ erand48 erf erfc euidaccess execl execle execlp execv execve execveat "
    "execvp execvpe exit exp exp10 exp2 explicit_bzero expm1 f_owner_ex fabs faccessat fadd "
    "fallocate fchdir fchmod fchmodat fchown fchownat fclose fcloseall fcntl fcvt fd_mask fd_set "
    "fdatasync fdim fdiv fdopen feof ferror fexecve fflush ffma ffs fgetc fgetpos fgets fgetwc "
    "fgetws file_handle fileno finite flock flockfile floor fma fmax fmaximum fmaximum_mag "
    "fmaximum_mag_num fmaximum_num fmaxmag fmemopen fmin fminimum fminimum_mag fminimum_mag_num "
    "fminimum_num fminmag fmod fmul fopen fopencookie fork fpathconf fpclassify fprintf fputc "
    "fputs fputwc fputws fread free freelocale freopen frexp fromfp fromfpx fscanf fseek fseeko "
    "fsetpos fsqrt fstat fstatat fsub fsync ftell ftello ftruncate ftrylockfile funlockfile "
    "futimens fwide fwprintf fwrite fwscanf gamma gcvt get_current_dir_name getc getchar getcpu "
    "getcwd getdate getdate_err getdelim getdomainname getdtablesize getegid getentropy getenv "
    "geteuid getgid getgroups gethostid gethostname getline getloadavg getlogin getopt "
    "getpagesize getpass getpayload getpgid getpgrp getpid getppid getpt getresgid getresuid "
    "getsid getsubopt gettid getuid getumask getusershell getw getwc getwchar getwd gmtime "
    "grantpt group_member gsignal hypot ilogb index initstate iovec isalnum isalpha isatty "
    "isblank iscanonical iscntrl isctype isdigit iseqsig isfinite isgraph isgreater "
    "isgreaterequal isinf isless islessequal islessgreater islower isnan isnormal isprint ispunct "
    "issignaling isspace isunordered isupper isxdigit iszero itimerspec j0 j1 jn jrand48 kill "
    "killpg l64a labs lchmod lchown lcong48 lconv ldexp ldiv lgamma link link_map linkat listen "
    "llabs lldiv llogb llrint llround localeconv localtime lockf lockf64 log log10 log1p log2 "
    "logb lrand48 lrint lround lseek lstat main malloc mblen mbrlen mbrtowc mbsinit mbsnrtowcs "
    "mbsrtowcs mbstowcs mbtowc memccpy memchr memcmp memcpy memfrob memmem memmove mempcpy "
    "memrchr memset mkdir mkdirat mkdtemp mkfifo mkfifoat mknod mknodat mkostemp mkostemps "
    "mkstemp mkstemps mktemp mktime mmap modf mrand48 name_to_handle_at nan nanosleep nearbyint "
    "newlocale nextafter nextdown nexttoward nextup nice nrand48 obstack obstack_printf "
    "obstack_vprintf on_exit open open_by_handle_at open_memstream open_wmemstream openat optarg "
    "opterr optind optopt pathconf pause pclose perror pipe pipe2 poll popen pow pread printf "
    "profil program_invocation_name program_invocation_short_name pselect psiginfo psignal "
    "ptsname putc putchar putenv puts putw putwc putwchar pwrite qecvt qfcvt qgcvt qsort "
    "quick_exit raise rand random random_data rawmemchr read readahead readlink readlinkat "
    "realloc reallocarray realpath recv remainder remove remquo rename renameat renameat2 revoke "
    "rewind rindex rint rmdir round roundeven rpmatch sbrk scalb scalbln scalbn scanf "
    "secure_getenv seed48 select send setbuf setbuffer setdomainname setegid setenv seteuid "
    "setgid sethostid sethostname setlinebuf setlocale setlogin setns setpayload setpayloadsig "
    "setpgid setpgrp setregid setresgid setresuid setreuid setsid setstate setuid setusershell "
    "setvbuf sigaction sigaddset sigaltstack sigandset sigblock sigcontext sigdelset sigemptyset "
    "sigevent sigfillset siggetmask sighold sigignore siginterrupt sigisemptyset sigismember "
    "signal signbit signgam significand sigorset sigpause sigpending sigprocmask sigqueue "
    "sigrelse sigreturn sigset sigsetmask sigstack sigsuspend sigtimedwait sigval sigwait "
    "sigwaitinfo sin sincos sinh sleep snprintf socket splice sprintf sqrt srand srand48 srandom "
    "sscanf ssignal stat statx statx_timestamp stpcpy stpncpy strcasecmp strcasestr strcat strchr "
    "strchrnul strcmp strcoll strcpy strcspn strdup strerror strfry strftime strlen strncasecmp "
    "strncat strncmp strncpy strndup strnlen strpbrk strptime strrchr strsep strsignal strspn "
    "strstr strverscmp strxfrm swab swprintf swscanf symlink symlinkat sync sync_file_range "
    "syncfs syscall sysconf system sysv_signal tan tanh tcgetpgrp tcsetpgrp tee tempnam tgamma "
    "tgkill time timegm timelocal timer_create timer_delete timer_getoverrun timer_gettime "
    "timer_settime timespec timespec_get timespec_getres timeval timex timezone tm tmpfile tmpnam "
    "tolower totalorder totalordermag toupper trunc truncate ttyname ttyslot tzname tzset u_char "
    "u_int u_long u_short ualarm ufromfp ufromfpx uint ulong umask ungetc ungetwc unlink unlinkat "
    "unlockpt unsetenv unshare uselocale ushort usleep utimensat va_list valloc vasprintf "
    "vdprintf vfork vfprintf vfscanf vfwprintf vfwscanf vhangup vmsplice vprintf vscanf vsnprintf "
    "vsprintf vsscanf vswprintf vswscanf vwprintf vwscanf wait wcpcpy wcpncpy wcrtomb wctob "
    "wctomb wcwidth wmemchr wmemcmp wmemcpy wmemmove wmempcpy wmemset wprintf write wscanf y0 y1 "
    "yn ";

}  // namespace cutec::codegen
