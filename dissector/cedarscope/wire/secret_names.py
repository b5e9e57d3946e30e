"""The one list of what makes a name that of a secret. The Lua dissector is given the same words.

HTCondor copies attributes under new names (MATCH_EXP_Args, Remote_Env, MachineAttrSitePassword0), and users make up
their own, so a name is judged by its words. Case counts for nothing, as in a ClassAd.
"""

import re
from functools import lru_cache
from typing import Final


def _words(listed: str) -> tuple[str, ...]:
    return tuple(listed.split())


# These are secret whatever follows them in the name.
SECRET_PREFIXES: Final = _words("_condor_priv ec2param_")
# These count anywhere in a name, which is read without its underscores.
SECRET_WORDS: Final = _words(
    """password passwd passphrase secret token credential cookie apikey accesskey privatekey sshkey signingkey
    claimid dslotclaims arguments environment userdata gcemetadata"""
)
# These are parts of harmless words too, so they count only at the end of a name or before an underscore.
SECRET_ENDINGS: Final = _words(
    """key keys pass pw pwd cred creds auth auths authz authorization bearer jwt signature capability
    args env environ envvars"""
)
# A name that ends in one of these describes a secret, or only looks like one.
READABLE_ENDINGS: Final = _words(
    """file files path dir directory url name names type method methods count time lifetime expiration expiry
    scope scopes issuer subject audience groups project tokenid keyid tokenizer claimidle
    publicclaimid publicclaimids publickey publicserverkey issuerkeys requestedkey sortkey limitauthorization"""
)
# Transfer plug-ins fill these with all that stands between a URL's scheme and its path, user and password included.
SERVER_ATTRIBUTES: Final = _words("transferhostname failedserver")

_LONGEST_REMEMBERED: Final = 64  # characters
_WORD: Final = re.compile("|".join(SECRET_WORDS))
_ENDING: Final = re.compile(rf"(?:{'|'.join(SECRET_ENDINGS)})[0-9]*+(?:_|\Z)")
_PREFIX: Final = re.compile("|".join(SECRET_PREFIXES))


def is_private(name: str) -> bool:
    """Whether an attribute, a variable or an option of this name holds a secret."""
    return _is_private_remembered(name) if len(name) <= _LONGEST_REMEMBERED else _is_private(name)


@lru_cache(maxsize=4096)
def _is_private_remembered(name: str) -> bool:
    return _is_private(name)


def _is_private(name: str) -> bool:
    lowered = name.lower().replace("-", "_")
    if _PREFIX.search(lowered):
        return True
    joined = lowered.replace("_", "").rstrip("0123456789")
    return bool(_WORD.search(joined) or _ENDING.search(lowered)) and not joined.endswith(READABLE_ENDINGS)
