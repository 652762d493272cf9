"""Look for a secret as someone who reads a bundle would."""

import base64
import re
from contextlib import suppress


def leaked(secrets, data):
    """Those that are in the bytes, plain, in base64 or in hexadecimal."""
    texts = [data]
    for run in set(re.findall(rb"[A-Za-z0-9+/]{12,}", data)):
        texts += [base64.b64decode(run[skip:][: (len(run) - skip) // 4 * 4]) for skip in range(4)]
        with suppress(ValueError):
            texts.append(bytes.fromhex(run.decode()))
    everything = b"\n".join(texts)
    return [secret for secret in secrets if secret.encode() in everything]
