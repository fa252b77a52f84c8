//! The machine as a whole, security modules, and numbers without a call.

use crate::notation::*;

calls! {
    63 UNAME(Buffer(Write, Fixed(390), Shape::SystemName));
    99 SYSINFO(opaque(Write, 112));
    103 SYSLOG(OP, ADDRESS, INT);
    153 VHANGUP();
    163 ACCT(Text);
    167 SWAPON(Text, HEX);
    168 SWAPOFF(Text);
    169 REBOOT(HEX, HEX, HEX, ADDRESS);
    170 SETHOSTNAME(given(1), INT);
    171 SETDOMAINNAME(given(1), INT);
    175 INIT_MODULE(ADDRESS, SIZE, Text);
    176 DELETE_MODULE(Text, HEX);
    246 KEXEC_LOAD(ADDRESS, SIZE, ADDRESS, HEX);
    313 FINIT_MODULE(FD, Text, HEX);
    318 GETRANDOM(filled(1, Shape::Bytes), SIZE, Value(Format::RandomFlags));
    320 KEXEC_FILE_LOAD(FD, FD, SIZE, given(2), HEX);
    321 BPF(OP, ADDRESS, SIZE) support: Compared;

    248 ADD_KEY(Text, Text, given(3), SIZE, INT);
    249 REQUEST_KEY(Text, Text, Text, INT) waits: Maybe;
    250 KEYCTL(OP, HEX, HEX, HEX, HEX) support: Compared;
    444 LANDLOCK_CREATE_RULESET(sized(Read, 1), SIZE, HEX) returns: Returns::Descriptor;
    445 LANDLOCK_ADD_RULE(FD, INT, ADDRESS, HEX);
    446 LANDLOCK_RESTRICT_SELF(FD, HEX);
    459 LSM_GET_SELF_ATTR(INT, Buffer(Update, Pointed { arg: 2 }, Shape::Opaque), int(Update), HEX);
    460 LSM_SET_SELF_ATTR(INT, sized(Read, 2), SIZE, HEX);
    461 LSM_LIST_MODULES(Buffer(Write, Pointed { arg: 1 }, Shape::Longs), int(Update), HEX);

    // Port input and performance counters reach the program without a call.
    172 IOPL(INT) support: ABSENT;
    173 IOPERM(HEX, SIZE, INT) support: ABSENT;
    298 PERF_EVENT_OPEN(ADDRESS, INT, INT, FD, HEX) support: ABSENT;
    335 URETPROBE() support: ABSENT;
    336 UPROBE() support: ABSENT;

    // Removed from the kernel, or only ever reserved.
    156 _SYSCTL(ADDRESS) support: ABSENT;
    174 CREATE_MODULE() support: ABSENT;
    177 GET_KERNEL_SYMS() support: ABSENT;
    178 QUERY_MODULE() support: ABSENT;
    180 NFSSERVCTL() support: ABSENT;
    181 GETPMSG() support: ABSENT;
    182 PUTPMSG() support: ABSENT;
    183 AFS_SYSCALL() support: ABSENT;
    184 TUXCALL() support: ABSENT;
    185 SECURITY() support: ABSENT;
    212 LOOKUP_DCOOKIE(HEX, ADDRESS, SIZE) support: ABSENT;
    214 EPOLL_CTL_OLD() support: ABSENT;
    215 EPOLL_WAIT_OLD() support: ABSENT;
    236 VSERVER() support: ABSENT;
}
