@ unsigned changed_in_arm(function, void *first, void *second, unsigned seed), and changed_in_thumb.
@
@ Each fills every register that a function must preserve with a value made from the seed, and calls
@ function(first, second, NULL). It returns which registers changed: bit n for rn, and bit 8 + n for dn.
    .syntax unified
    .fpu vfpv3-d16

    .macro define mode
    .text
    .\mode
    .p2align 2
    .global changed_in_\mode
    .type changed_in_\mode, %function
changed_in_\mode:
    push {r3-r11, lr}
    vpush {d8-d15}
    mov r12, r0
    .irp n, 4, 5, 6, 7, 8, 9, 10, 11
    add r\n, r3, #\n
    .endr
    .irp n, 8, 9, 10, 11, 12, 13, 14, 15
    add r0, r3, #32 + \n
    add lr, r3, #64 + \n
    vmov d\n, r0, lr
    .endr
    mov r0, r1
    mov r1, r2
    mov r2, #0
    blx r12

    ldr r3, [sp, #64]
    mov r0, #0
    .irp n, 4, 5, 6, 7, 8, 9, 10, 11
    sub r1, r\n, r3
    cmp r1, #\n
    it ne
    orrne r0, r0, #1 << \n
    .endr
    .irp n, 8, 9, 10, 11, 12, 13, 14, 15
    vmov r1, r2, d\n
    sub r1, r1, r3
    sub r2, r2, r3
    cmp r1, #32 + \n
    it eq
    cmpeq r2, #64 + \n
    it ne
    orrne r0, r0, #1 << (8 + \n)
    .endr
    vpop {d8-d15}
    pop {r3-r11, pc}
    .endm

    define thumb
    define arm

    .section .note.GNU-stack, "", %progbits
    .text
