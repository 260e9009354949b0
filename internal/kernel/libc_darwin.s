#include "textflag.h"

TEXT proc_pidinfo_trampoline<>(SB),NOSPLIT,$0-0
	JMP	libc_proc_pidinfo(SB)
GLOBL	·procPidinfo(SB), RODATA, $8
DATA	·procPidinfo(SB)/8, $proc_pidinfo_trampoline<>(SB)

TEXT proc_pidpath_trampoline<>(SB),NOSPLIT,$0-0
	JMP	libc_proc_pidpath(SB)
GLOBL	·procPidpath(SB), RODATA, $8
DATA	·procPidpath(SB)/8, $proc_pidpath_trampoline<>(SB)

TEXT pthread_sigmask_trampoline<>(SB),NOSPLIT,$0-0
	JMP	libc_pthread_sigmask(SB)
GLOBL	·pthreadSigmask(SB), RODATA, $8
DATA	·pthreadSigmask(SB)/8, $pthread_sigmask_trampoline<>(SB)

TEXT sigaction_trampoline<>(SB),NOSPLIT,$0-0
	JMP	libc_sigaction(SB)
GLOBL	·sigaction(SB), RODATA, $8
DATA	·sigaction(SB)/8, $sigaction_trampoline<>(SB)

TEXT waitid_trampoline<>(SB),NOSPLIT,$0-0
	JMP	libc_waitid(SB)
GLOBL	·waitid(SB), RODATA, $8
DATA	·waitid(SB)/8, $waitid_trampoline<>(SB)
