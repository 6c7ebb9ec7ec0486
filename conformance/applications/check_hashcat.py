"""hashcat's self-test, and the recovery of a new random password."""

import ctypes
import hashlib
import secrets
import string
from functools import partial

from model import Application, Check, Form, Run, find, require

MODES = {"md5": 0, "sha256": 1400, "ntlm": 1000, "bcrypt": 3200}


def crypt(password: str, setting: str) -> str:
    function = ctypes.CDLL("libcrypt.so.1").crypt
    function.restype = ctypes.c_char_p
    return str(function(password.encode(), setting.encode()).decode())


def digest(kind: str, password: str) -> str:
    match kind:
        case "ntlm":
            return crypt(password, "$3$").rpartition("$")[2]
        case "bcrypt":
            return crypt(password, "$2b$04$" + secrets.token_hex(11)[:21] + "e")
        case _:
            return hashlib.new(kind, password.encode()).hexdigest()


def new_word() -> str:
    return "".join(secrets.choice(string.ascii_lowercase) for _ in range(4))


def hashcat(run: Run, kind: str, *arguments: str) -> str:
    """It refuses to attack unless its self-test passes. The options keep it on OpenCL."""
    options = ["--backend-ignore-cuda", "--backend-ignore-hip", f"--session={run.directory.name}"]
    output = run("hashcat", *options, f"--hash-type={MODES[kind]}", *arguments)
    for complaint in ("self-test failed", "autotune failure"):
        require(complaint not in output, complaint)
    return output


def recover(kind: str, attack: str, run: Run) -> str:
    words = [new_word() for _ in range(200)]
    password = secrets.choice(words)
    (run.directory / "hash").write_text(digest(kind, password) + "\n")
    (run.directory / "words").write_text("\n".join(words) + "\n")
    candidates = ["-a0", "hash", "words"] if attack == "words" else ["-a3", "hash", "?l?l?l?l"]
    hashcat(run, kind, "--potfile-disable", "--outfile=found", "--outfile-format=2", *candidates)
    found = (run.directory / "found").read_text().strip()
    require(found == password, f"found {found!r}, not {password!r}")
    return "self-test passed, password recovered"


def benchmark(kind: str, run: Run) -> str:
    return find(r"^Speed\.#1\.+: +([\d.]+ \w?H/s)", hashcat(run, kind, "--benchmark"))


def checks(form: Form) -> list[Check]:
    if form is Form.SPEED:
        return [Check(kind, partial(benchmark, kind)) for kind in MODES]
    cases = [("md5", "mask"), ("sha256", "mask"), ("ntlm", "mask"), ("bcrypt", "words"), ("md5", "words")]
    cases = cases[:1] if form is Form.QUICK else cases
    return [Check(f"{kind}-{attack}", partial(recover, kind, attack)) for kind, attack in cases]


APPLICATION = Application("hashcat", checks, debian="hashcat")
