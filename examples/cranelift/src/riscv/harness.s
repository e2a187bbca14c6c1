# A program for Linux that reads records, makes the call that each describes, and writes it back with the results.
# A record is the index of a function, the code of a trap or 0, and the values. Those past the eighth are then just where
# the callee looks for them. The addresses of the functions follow this file.

	.text
	.globl $start
$start:
	li t0, .LRECORD
	sub sp, sp, t0
	sd sp, .Lrecord, t0
	li a0, 4		# setrlimit(RLIMIT_CORE, none)
	lla a1, .Lno_core
	li a7, 164
	ecall
	li a0, 4		# rt_sigaction(SIGILL, action, NULL, 8)
	lla a1, .Laction
	li a2, 0
	li a3, 8
	li a7, 134
	ecall
.Lnext:
	li a0, 0		# read(0, record, size)
	mv a1, sp
	li a2, .LRECORD
	li a7, 63
	ecall
	bne a0, a2, .Lexit
	li a0, 1		# setitimer(ITIMER_VIRTUAL, limit, NULL), whose signal ends the process
	lla a1, .Llimit
	li a2, 0
	li a7, 103
	ecall
	ld t0, 0(sp)
	slli t0, t0, 3
	lla t1, .Lfunctions
	add t0, t0, t1
	ld t0, 0(t0)
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7
	ld a\n, 16 + 8 * \n(sp)
	.endr
	addi sp, sp, 80
	jalr t0
	addi sp, sp, -80
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7
	sd a\n, 16 + 8 * \n(sp)
	.endr
	li t0, 0
.Lwrite:
	sd t0, 8(sp)
	li a0, 1		# write(1, record, size)
	mv a1, sp
	li a2, .LRECORD
	li a7, 64
	ecall
	ld sp, .Lrecord
	j .Lnext
.Ltrap:
	ld t0, 176 + 8 * 31(a2)	# t6 in the ucontext_t
	ld sp, .Lrecord
	j .Lwrite
.Lexit:
	li a0, 0		# exit(0)
	li a7, 93
	ecall

	.data
	.balign 8
.Lrecord:
	.dword 0
.Lno_core:
	.dword 0, 0
.Laction:
	.dword .Ltrap, 0x40000004, 0	# SA_NODEFER | SA_SIGINFO, since the handler never returns
.Llimit:
	.dword 0, 0, .LSECONDS, 0
.Lfunctions:
