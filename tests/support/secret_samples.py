"""Made-up text with secrets in it and without, for the masking in Python and in Lua."""

import base64

from support.cedar import message

KEY = "0123456789abcdef" * 4
PUBLIC = "<[2001:db8::11]:9618?sock=startd_1_2&CCBID=192.0.2.1:9618#7>#1798876108#3"
CLAIM = f'{PUBLIC}#[Encryption="YES";CryptoMethodsList="AES.3DES";]{KEY}'
LOG = b"01/02/27 13:26:12 fetching http://bob:hunter2@store.example/a\n" * 3
# What a shadow sends its starter, by call. No name in them is that of a secret.
CREDENTIAL_REPLIES = {
    "get_docker_creds": message({"registry": '[ login = "LEAK" ]'}),
    "getcreds": message(1, {"Service": '"vault"', "Data": '"LEAK"'}),
}

SECRET_NAMES = """
    claimid ChildClaimIds ClaimIdList PreemptDslotClaims Capability TRANSFERKEY _Condor_PrivFile Cookie Secret
    Environment MATCH_EXP_Environment MATCH_EXP_Args OrigArguments orig_environment JavaVMArguments PostEnv Remote_Env
    EC2UserData EC2Param_Name GceMetadata MyProxyPassword SSHPrivateClientKey MachineAttrSitePassword0 MachineAttrEnv12
    DB_PASS dbpasswordprod ApiKeyProd api_key_2 githubtoken TOKEN_FOR_VAULT AwsSecretAccessKey auths
""".split()  # noqa: SIM905
READABLE_NAMES = """
    AuthTokenScopes AuthTokenId AuthTokenIssuer AuthTokenSubject TokenLifetime ScitokensFile KeyboardIdle KeepClaimIdle
    PublicClaimId LastPublicClaimIds IssuerKeys GroupSortKey1 HookKeyword EC2KeyPair EC2UserDataFile EnvDelim
    AuthMethods AuthenticatedIdentity LimitAuthorization LinuxCapabilities OAuthServicesNeeded TargetType Tokenizer
""".split()  # noqa: SIM905

MASKED_TEXT = {
    f"failed for {CLAIM}, sorry": f"failed for {PUBLIC}#..., sorry",
    "bearer eyJhbGci.eyJzdWIi.c2lnbmF0dXJl": "bearer eyJhbGci.eyJzdWIi....",
    "https://alice:pw@example.org/a?X-Signature=1 then": "https://...@example.org/a?... then",
    "https://t0ken@example.org/a,http://b:c@example.org/b": "https://...@example.org/a,http://...@example.org/b",
    "https://bob:a/b@c#d@example.org/out": "https://...@example.org/out",
    "https://example.org?mail=a@example.org&code=1": "https://...?...",
    "cannot reach bob:hunter2@127.0.0.1:8099 (404)": "cannot reach ...@127.0.0.1:8099 (404)",
    "(bob@example.org:1234@example.org)": "(...@example.org)",
    "Failed to execute '/x' with arguments -p a: b: (errno=2: 'No')": (
        "Failed to execute '/x' with arguments (hidden): (errno=2: 'No')"
    ),
    "host=db password=hunter2 user=bob": "host=db password=(hidden) user=bob",
    "data.bin?X-Amz-Signature=abc1": "data.bin?X-Amz-Signature=(hidden)",
    "the expression 'Secret =?= \"a b\"' is true": "the expression 'Secret =?= \"(hidden)\"' is true",
    '{"access_token": "a b", "scope": "c"}': '{"access_token": "(hidden)", "scope": "c"}',
    "put --api-key hunter2 --name x": "put --api-key (hidden) --name x",
    "-H 'Authorization: Basic Ym9iOnB3' x": "-H 'Authorization: (hidden)' x",
    "sent Bearer 0123456789abcdef-x twice": "sent Bearer (hidden) twice",
    base64.b64encode(LOG).decode(): f"({len(LOG)} bytes in base64)",
    f"log: {base64.encodebytes(LOG[:-1]).decode()}": f"log: ({len(LOG) - 1} bytes in base64)\n",
    base64.b64encode(bytes(31)).decode(): "(31 bytes in base64)",
}
READABLE_TEXT = [
    PUBLIC,
    f"{PUBLIC},slot1@ep1",
    "ap.pool.example#1.0#1798876110",
    "Error from slot1_1@ep1.pool.example: no token: giving up",
    f"docker://registry.example:5000/image@sha256:{KEY}",
    "http://example.org:8000/~bob@home/a",
    "/store/mc/RunIISummer20UL18MiniAODv2/DYJetsToLL/MINIAODSIM/Run2018A",
    "GluGluHToZZTo4LM125TuneCP5JHUGenV7011pythia8.root",
    "RecentDaemonCoreDutyCycleOfTheLastTwentyMinutes\nClusterId\nProcId",
    f"eyJhbGciOiJIUzI1NiIsImtpZCI6IlBPT0wiLCJ0eXAiOiJKV1QifQ.eyJ{'zdWIiOiJib2I' * 20}",
    "SEC_TOKEN_DIRECTORY=/etc/condor/tokens.d use_token=true --token --verbose",
]

MASKED_EXPRESSIONS = {
    '[ A = "x"; Pwd = strcat("a;", Other[1]); B = [ Secret = { 1234 } ] ]': (
        '[ A = "x"; Pwd = "(hidden)"; B = [ Secret = "(hidden)" ] ]'
    ),
    "{ [ 'Password' = 123456 ] }": "{ [ 'Password' = \"(hidden)\" ] }",
    'TARGET.Password == "a" && Arch == "X86_64"': 'TARGET.Password == "(hidden)" && Arch == "X86_64"',
    'Owner == "bob" || regexp("a", Environment)': 'Owner == "bob" || regexp("(hidden)", Environment)',
    '[ TransferHostName = "t0ken@example.org:80"; FailedServer = "bob:cut" ]': (
        '[ TransferHostName = "...@example.org:80"; FailedServer = "(hidden)" ]'
    ),
    r'"at \"http://example.org/?a\" it failed"': r'"at \"http://example.org/?...\" it failed"',
}
READABLE_EXPRESSIONS = [
    '[ Capability = 8.6; DeviceName = "A10"; HasToken = true; Env = ""; TransferHostName = "[::1]:80" ]',
    'Capability >= 7.5 && DeviceName == "A10" && Token =!= undefined',
]
