"""The security modes that a pool can run in, as HTCondor configuration."""

_ANYONE = """
ALLOW_READ = *
ALLOW_WRITE = *
ALLOW_DAEMON = *
ALLOW_NEGOTIATOR = *
ALLOW_ADMINISTRATOR = *
"""
_NO_CRYPTO = """
SEC_DEFAULT_ENCRYPTION = NEVER
SEC_DEFAULT_INTEGRITY = NEVER
SEC_DEFAULT_CRYPTO_METHODS = 3DES
SEC_ENABLE_MATCH_PASSWORD_AUTHENTICATION = false
SEC_DEFAULT_AUTHENTICATION_METHODS = FS,CLAIMTOBE
"""
_NO_HANDSHAKE = """
SEC_DEFAULT_NEGOTIATION = OPTIONAL
SEC_CLIENT_NEGOTIATION = NEVER
TOOL.SEC_CLIENT_NEGOTIATION = PREFERRED
SUBMIT.SEC_CLIENT_NEGOTIATION = PREFERRED
"""
_STOCK = """
use security:recommended_v9_0
if version >= 23.10.0
use security:recommended
endif
"""

SECURITY = {
    # What the packages install: IDTOKENS, and AES-GCM on all but anonymous reads.
    "stock": _STOCK,
    # Host-based authorization, other knobs at their defaults: 23.9 updates in plaintext, 25.14 under AES.
    "hostbased": "use security:host_based" + _ANYONE,
    # Negotiated, but neither encrypted nor signed.
    "clear": _ANYONE + _NO_CRYPTO,
    # Daemons send bare commands with no handshake, as old pools often did.
    "raw": _ANYONE + _NO_CRYPTO + _NO_HANDSHAKE,
    # Signed with MD5 (the 21-byte packet header). Only secrets are encrypted, in mid-message.
    "md5": _STOCK + "SEC_DEFAULT_CRYPTO_METHODS = 3DES\nSEC_DEFAULT_ENCRYPTION = OPTIONAL\n",
    # Debian's builds run no job under Blowfish: record it with healthy-idle.
    "blowfish": _STOCK + "SEC_DEFAULT_CRYPTO_METHODS = BLOWFISH\n",
    "3des": _STOCK + "SEC_DEFAULT_CRYPTO_METHODS = 3DES\n",
}
