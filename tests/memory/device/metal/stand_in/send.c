/* Apple's objc_msgSend, which GCC's runtime lacks: it finds the method, and jumps to it with the
 * argument registers and the stack as they were. No message here has a floating-point argument. */

// clang-format off
#define FUNCTION(name, body) __asm__(".text\n.globl " name "\n.type " name ", %function\n" name ":\n" body)

#if defined(__x86_64__)

#define SEND(select_receiver)                                                                      \
    "push %rdi; push %rsi; push %rdx; push %rcx; push %r8; push %r9; push %r9\n"                   \
    select_receiver                                                                                \
    "call find_method\n"                                                                           \
    "pop %r9; pop %r9; pop %r8; pop %rcx; pop %rdx; pop %rsi; pop %rdi\n"                          \
    "jmp *%rax\n"

FUNCTION("objc_msgSend", SEND(""));
/* The address for the result comes first. */
FUNCTION("objc_msgSend_stret", SEND("mov %rsi, %rdi; mov %rdx, %rsi\n"));

#elif defined(__aarch64__)

/* The address for a large result is in x8, so there is only the one function. */
FUNCTION("objc_msgSend",
    "stp x8, x30, [sp, -80]!\n"
    "stp x0, x1, [sp, 16]; stp x2, x3, [sp, 32]; stp x4, x5, [sp, 48]; stp x6, x7, [sp, 64]\n"
    "bl find_method\n"
    "mov x16, x0\n"
    "ldp x0, x1, [sp, 16]; ldp x2, x3, [sp, 32]; ldp x4, x5, [sp, 48]; ldp x6, x7, [sp, 64]\n"
    "ldp x8, x30, [sp], 80\n"
    "br x16\n");

#endif
// clang-format on
