"""Why the system refused to read or write, in words that can be translated."""

import errno

from dumpview.messages import Text

# The English is the C library's, which users know from other programs.
_REASONS = {
    errno.ENOENT: Text("No such file or directory"),
    errno.EACCES: Text("Permission denied"),
    errno.EPERM: Text("Operation not permitted"),
    errno.EISDIR: Text("Is a directory"),
    errno.ENOTDIR: Text("Not a directory"),
    errno.EEXIST: Text("File exists"),
    errno.ENOSPC: Text("No space left on device"),
    errno.EDQUOT: Text("Disk quota exceeded"),
    errno.EFBIG: Text("File too large"),
    errno.EROFS: Text("Read-only file system"),
    errno.ENAMETOOLONG: Text("File name too long"),
    errno.ELOOP: Text("Too many levels of symbolic links"),
    errno.EMFILE: Text("Too many open files"),
    errno.EIO: Text("Input/output error"),
    errno.EBADF: Text("Bad file descriptor"),
}


def reason_of(error: OSError) -> str:
    """Return a `Text` for a common reason, and the system's own words for any other."""
    return _REASONS.get(error.errno or 0) or error.strerror or str(error)
