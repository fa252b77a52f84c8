//! Requests of `ioctl`.

use crate::Arg;
use crate::notation::*;

const EXTENT_MAP: Arg = Buffer(Update, Described { head: 32, field: 24, unit: 56 }, Shape::Opaque);

variants! {
    IOCTL {
        // Terminals.
        0x5401 TCGETS(FD, OP, termios(Write));
        0x5402 TCSETS(FD, OP, termios(Read));
        0x5403 TCSETSW(FD, OP, termios(Read)) waits: Maybe;
        0x5404 TCSETSF(FD, OP, termios(Read)) waits: Maybe;
        0x5405 TCGETA(FD, OP, opaque(Write, 18));
        0x5406 TCSETA(FD, OP, opaque(Read, 18));
        0x5407 TCSETAW(FD, OP, opaque(Read, 18)) waits: Maybe;
        0x5408 TCSETAF(FD, OP, opaque(Read, 18)) waits: Maybe;
        0x5409 TCSBRK(FD, OP, INT) waits: Maybe;
        0x540a TCXONC(FD, OP, INT);
        0x540b TCFLSH(FD, OP, INT);
        0x540c TIOCEXCL(FD, OP);
        0x540d TIOCNXCL(FD, OP);
        0x540e TIOCSCTTY(FD, OP, INT);
        0x540f TIOCGPGRP(FD, OP, int(Write));
        0x5410 TIOCSPGRP(FD, OP, int(Read));
        0x5411 TIOCOUTQ(FD, OP, int(Write));
        0x5412 TIOCSTI(FD, OP, Buffer(Read, Fixed(1), Shape::Bytes));
        0x5413 TIOCGWINSZ(FD, OP, winsize(Write));
        0x5414 TIOCSWINSZ(FD, OP, winsize(Read));
        0x5415 TIOCMGET(FD, OP, int(Write));
        0x5416 TIOCMBIS(FD, OP, int(Read));
        0x5417 TIOCMBIC(FD, OP, int(Read));
        0x5418 TIOCMSET(FD, OP, int(Read));
        0x5419 TIOCGSOFTCAR(FD, OP, int(Write));
        0x541a TIOCSSOFTCAR(FD, OP, int(Read));
        0x541d TIOCCONS(FD, OP);
        0x541e TIOCGSERIAL(FD, OP, opaque(Write, 72));
        0x5420 TIOCPKT(FD, OP, int(Read));
        0x5422 TIOCNOTTY(FD, OP);
        0x5423 TIOCSETD(FD, OP, int(Read));
        0x5424 TIOCGETD(FD, OP, int(Write));
        0x5425 TCSBRKP(FD, OP, INT) waits: Maybe;
        0x5427 TIOCSBRK(FD, OP) waits: Maybe;
        0x5428 TIOCCBRK(FD, OP);
        0x5429 TIOCGSID(FD, OP, int(Write));
        0x5437 TIOCVHANGUP(FD, OP);
        0x5441 TIOCGPTPEER(FD, OP, OPEN_FLAGS) returns: Returns::Descriptor;
        0x5456 TIOCGLCKTRMIOS(FD, OP, termios(Write));
        0x5457 TIOCSLCKTRMIOS(FD, OP, termios(Read));
        0x545c TIOCMIWAIT(FD, OP, HEX) waits: Maybe;
        0x802c542a TCGETS2(FD, OP, opaque(Write, 44));
        0x402c542b TCSETS2(FD, OP, opaque(Read, 44));
        0x402c542c TCSETSW2(FD, OP, opaque(Read, 44)) waits: Maybe;
        0x402c542d TCSETSF2(FD, OP, opaque(Read, 44)) waits: Maybe;
        0x80045430 TIOCGPTN(FD, OP, int(Write));
        0x40045431 TIOCSPTLCK(FD, OP, int(Read));
        0x80045432 TIOCGDEV(FD, OP, int(Write));
        0x40045436 TIOCSIG(FD, OP, SIGNAL);
        0x80045438 TIOCGPKT(FD, OP, int(Write));
        0x80045439 TIOCGPTLCK(FD, OP, int(Write));
        0x80045440 TIOCGEXCL(FD, OP, int(Write));
        0x4b33 KDGKBTYPE(FD, OP, opaque(Write, 1));

        // Files.
        0x2 FIGETBSZ(FD, OP, int(Write));
        0x541b FIONREAD(FD, OP, int(Write));
        0x5421 FIONBIO(FD, OP, int(Read));
        0x5450 FIONCLEX(FD, OP);
        0x5451 FIOCLEX(FD, OP);
        0x5452 FIOASYNC(FD, OP, int(Read));
        0x5460 FIOQSIZE(FD, OP, long(Write));
        0x40049409 FICLONE(FD, OP, FD);
        0x4020940d FICLONERANGE(FD, OP, opaque(Read, 32));
        0xc020660b FS_IOC_FIEMAP(FD, OP, EXTENT_MAP);
        0x801c581f FS_IOC_FSGETXATTR(FD, OP, opaque(Write, 28));
        0x401c5820 FS_IOC_FSSETXATTR(FD, OP, opaque(Read, 28));
        // These requests encode the size of a long, but move an int.
        0x80086601 FS_IOC_GETFLAGS(FD, OP, int(Write));
        0x40086602 FS_IOC_SETFLAGS(FD, OP, int(Read));
        0x80087601 FS_IOC_GETVERSION(FD, OP, int(Write));
        0x80045200 RNDGETENTCNT(FD, OP, int(Write));

        // Block devices.
        0x125d BLKROSET(FD, OP, int(Read));
        0x125e BLKROGET(FD, OP, int(Write));
        0x125f BLKRRPART(FD, OP);
        0x1260 BLKGETSIZE(FD, OP, long(Write));
        0x1261 BLKFLSBUF(FD, OP);
        0x1263 BLKRAGET(FD, OP, long(Write));
        0x1268 BLKSSZGET(FD, OP, int(Write));
        0x1277 BLKDISCARD(FD, OP, opaque(Read, 16));
        0x1278 BLKIOMIN(FD, OP, int(Write));
        0x1279 BLKIOOPT(FD, OP, int(Write));
        0x127a BLKALIGNOFF(FD, OP, int(Write));
        0x127b BLKPBSZGET(FD, OP, int(Write));
        0x127c BLKDISCARDZEROES(FD, OP, int(Write));
        0x127e BLKROTATIONAL(FD, OP, opaque(Write, 2));
        0x127f BLKZEROOUT(FD, OP, opaque(Read, 16));
        0x80081270 BLKBSZGET(FD, OP, int(Write));
        0x80081272 BLKGETSIZE64(FD, OP, long(Write));
        0x80081280 BLKGETDISKSEQ(FD, OP, long(Write));

        // Sockets and network interfaces.
        0x8901 FIOSETOWN(FD, OP, int(Read));
        0x8902 SIOCSPGRP(FD, OP, int(Read));
        0x8903 FIOGETOWN(FD, OP, int(Write));
        0x8904 SIOCGPGRP(FD, OP, int(Write));
        0x8905 SIOCATMARK(FD, OP, int(Write));
        0x8906 SIOCGSTAMP(FD, OP, timeval(Write));
        0x8907 SIOCGSTAMPNS(FD, OP, timespec(Write));
        0x8910 SIOCGIFNAME(FD, OP, ifreq(Update));
        0x8912 SIOCGIFCONF(FD, OP, ADDRESS) support: Compared;
        0x8913 SIOCGIFFLAGS(FD, OP, ifreq(Update));
        0x8914 SIOCSIFFLAGS(FD, OP, ifreq(Read));
        0x8915 SIOCGIFADDR(FD, OP, ifreq(Update));
        0x8916 SIOCSIFADDR(FD, OP, ifreq(Read));
        0x8917 SIOCGIFDSTADDR(FD, OP, ifreq(Update));
        0x8919 SIOCGIFBRDADDR(FD, OP, ifreq(Update));
        0x891b SIOCGIFNETMASK(FD, OP, ifreq(Update));
        0x891c SIOCSIFNETMASK(FD, OP, ifreq(Read));
        0x891d SIOCGIFMETRIC(FD, OP, ifreq(Update));
        0x8921 SIOCGIFMTU(FD, OP, ifreq(Update));
        0x8922 SIOCSIFMTU(FD, OP, ifreq(Read));
        0x8927 SIOCGIFHWADDR(FD, OP, ifreq(Update));
        0x8933 SIOCGIFINDEX(FD, OP, ifreq(Update));
        0x8942 SIOCGIFTXQLEN(FD, OP, ifreq(Update));
        0x8946 SIOCETHTOOL(FD, OP, ADDRESS) support: Compared;
        0x894b SIOCOUTQNSD(FD, OP, int(Write));
        0x894c SIOCGSKNS(FD, OP) returns: Returns::Descriptor;
        0x8970 SIOCGIFMAP(FD, OP, ifreq(Update));
        0x400454ca TUNSETIFF(FD, OP, ifreq(Update));
        0x800454d2 TUNGETIFF(FD, OP, ifreq(Write));

        // Namespaces.
        0xb701 NS_GET_USERNS(FD, OP) returns: Returns::Descriptor;
        0xb702 NS_GET_PARENT(FD, OP) returns: Returns::Descriptor;
        0xb703 NS_GET_NSTYPE(FD, OP);
        0xb704 NS_GET_OWNER_UID(FD, OP, int(Write));

        // The other way to a userfaultfd.
        0xaa00 USERFAULTFD_IOC_NEW(FD, OP, HEX) support: INVALID;
    }
}
