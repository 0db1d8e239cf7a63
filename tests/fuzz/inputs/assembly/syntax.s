.section .text; .globl _start /* A comment. */
_start: lui a0, %hi(n); addi a0, a0, %lo(n) // Another.
1: beqz a1, 1f; jal 1b
1: csrw lutcfg, t0; .insn r CUSTOM_0, 3, 0, a0, a1, a2; fence; jalr ra, 4(sp); .p2align 3
.data
n: .byte 'a', 0b1, 07, -2 * 3; .asciz "\x41\101\n"; .balign 4; .dword n + 1; .space 2, 1
