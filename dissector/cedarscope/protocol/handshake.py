"""The security handshake: a new session or a resumed one, up to the point where the command's payload starts."""

from typing import Final

from cedarscope.protocol import exported, messages
from cedarscope.protocol.authentication import authenticate
from cedarscope.protocol.commands import CLIENT, SERVER
from cedarscope.protocol.connection import AUTHORIZING, NEW, POLICY, RESUMED, RESUMING, Connection
from cedarscope.protocol.events import Message
from cedarscope.protocol.expectations import Dialogue, expect, required_ad
from cedarscope.protocol.link import Link
from cedarscope.protocol.sessions import LIFETIME
from cedarscope.wire.ciphers import AES, TRIPLE_DES, HandshakeDigest
from cedarscope.wire.classad import Ad
from cedarscope.wire.literals import integer_value
from cedarscope.wire.protection import Cfb, Gcm
from cedarscope.wire.session import OFF, ON, UNSTATED, Session

_GRACE: Final = 60  # seconds that a session is kept past its stated duration


def handshake(link: Link, greeting: Message) -> Dialogue[bool]:
    """Follows DC_AUTHENTICATE. Returns False if the server is known to have refused."""
    offer = required_ad(greeting, "policy")
    describe_client(link.connection, offer)
    link.paced = not link.context.note_offer(offer)
    if offer.spelled_string("UseSession") == "YES":
        yield from _resume(link, offer)
    elif not (yield from _negotiate(link, offer)):
        return False
    if link.connection.return_code not in ("", "AUTHORIZED"):
        return False
    link.connection.offer = link.connection.policy = None
    return True


def describe_client(connection: Connection, offer: Ad) -> None:
    command, auth_command = (integer_value(offer.spelled(name) or "") for name in ("Command", "AuthCommand"))
    connection.offer = offer
    connection.command = -1 if command is None else command
    connection.auth_command = -1 if auth_command is None else auth_command
    connection.session = offer.spelled_string("Sid")
    connection.subsystem = offer.spelled_string("Subsystem")
    connection.client_sinful = offer.spelled_string("ServerCommandSock")  # despite its name
    connection.server_sinful = offer.spelled_string("ConnectSinful")
    connection.client_version = _version(offer)


def _negotiate(link: Link, offer: Ad) -> Dialogue[bool]:
    connection, sessions = link.connection, link.context.sessions
    connection.handshake, connection.stage = NEW, POLICY
    connection.parent_id = offer.spelled_string("ParentUniqueID")
    connection.client_pid = integer_value(offer.spelled("ServerPid") or "") or 0  # despite its name
    policy = connection.policy = required_ad((yield expect(SERVER, messages.POLICY)), "policy")
    connection.server_version = _version(policy)
    has_key = policy.spelled("ECDHPublicKey") is not None and offer.spelled("ECDHPublicKey") is not None
    if policy.spelled_string("Authentication") == "YES":
        yield expect(CLIENT, messages.AUTH_OFFER)
        has_key = (yield from authenticate(connection, in_band=False)) or has_key
        if not connection.method and policy.boolean("AuthRequired") is not False:
            return False

    session = Session(sessions.ring, _cipher(policy) if has_key else "")
    session.fresh = True
    _apply_policy(session, policy)
    _protect(link, session, offer)
    connection.stage = AUTHORIZING
    verdict = (yield expect(SERVER, messages.SESSION)).ad("session")
    if verdict is not None:
        connection.return_code = verdict.spelled_string("ReturnCode")
        connection.session = verdict.spelled_string("Sid")
        connection.user = verdict.spelled_string("User")
        duration = integer_value(policy.spelled_string("SessionDuration")) or LIFETIME
        sessions.remember(connection.session, session, link.time + duration + _GRACE)
    return True


def _resume(link: Link, offer: Ad) -> Dialogue[None]:
    connection = link.connection
    connection.handshake, connection.stage = RESUMED, RESUMING
    if offer.spelled("ResumeResponse") == "true":
        reply = required_ad((yield expect(SERVER, messages.RESUMED)), "reply")
        connection.return_code = reply.spelled_string("ReturnCode")
        connection.server_version = _version(reply)
    session = link.context.sessions.resume(connection.session, _cipher(offer), link.time)
    _apply_policy(session, offer)  # before 8.9.7 the ad repeats it
    _protect(link, session, offer)


def _apply_policy(session: Session, policy: Ad) -> None:
    if encryption := policy.spelled_string("Encryption"):
        session.encryption = ON if encryption == "YES" else OFF
    if integrity := policy.spelled_string("Integrity"):
        session.integrity = ON if integrity == "YES" else OFF


def _protect(link: Link, session: Session, offer: Ad) -> None:
    client, server = link.channel(CLIENT), link.channel(SERVER)
    link.connection.cipher = session.cipher
    if not session.cipher:
        link.end_handshake()
    elif exported.is_decrypted(offer):
        link.end_handshake()
        # Reports describe the original.
        link.connection.encrypted = session.cipher == AES or session.encryption == ON
        link.connection.signed = session.cipher != AES and session.integrity == ON
    elif session.cipher == AES:
        # AES encrypts whatever the policy says.
        sent, received = HandshakeDigest(client.handshake_packets), HandshakeDigest(server.handshake_packets)
        client.protect(Gcm(session, [sent, received]), False)
        server.protect(Gcm(session, [received, sent]), False)
    else:
        link.connection.signed = session.integrity == ON
        signed = None if session.integrity == UNSTATED else session.integrity == ON
        client.protect(Cfb(session), signed)
        server.protect(Cfb(session), signed)


def _cipher(ad: Ad) -> str:
    first = ad.spelled_string("CryptoMethods").partition(",")[0].strip().upper()
    return TRIPLE_DES if first == "TRIPLEDES" else first


def _version(ad: Ad) -> str:
    return version_in(ad.spelled("RemoteVersion") or "")


def version_in(banner: str) -> str:
    """Such as "23.9.6" for "$CondorVersion: 23.9.6 2024-08-08 $", or nothing if it is not of that form."""
    words = banner.split(" ", 2)
    return words[1][:20] if len(words) == 3 else ""
