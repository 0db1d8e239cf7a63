.equ N, 4
li a0, 0x123456789; la a1, n
lutmm_1k 1, 2, a0, a1, N, a2
lutmm_1k x1, x2, x3, 4, x4
sd a0, -8(sp); ecall
.bss
n: .fill 2, 4, 7
