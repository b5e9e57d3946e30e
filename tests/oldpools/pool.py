"""One job between an access point and an execute host, in the manner of a given version with its default security."""

import hashlib
from datetime import UTC, datetime

from cedarscope import layers as cedar
from cedarscope.layers import ClassAd, cedar_packets, expression
from oldpools.sandbox import Sandbox
from support.packets import Conversation, merge

AP, EP = "192.0.2.2", "192.0.2.11"
CLIENT, SERVER = 0, 1
CLAIM_KEY = "5d41a0c9e27b38f6140c9be7a2d35f8860e1b74c"
OLD_CLAIM_KEY = "7310482956"
TRANSFER_KEY = "1#49a3c2f05be1d7a3260f94c8"

_PORTS = {"SHADOW": 32901, "STARTD": 32770, "STARTER": 33412}
_HOSTS = {"SHADOW": AP, "STARTD": EP, "STARTER": EP}
_PIDS = {"SHADOW": 4121, "STARTD": 2290, "STARTER": 7733}


def sinful(daemon):
    return f"<{_HOSTS[daemon]}:{_PORTS[daemon]}>"


class Wire:
    """A TCP connection on the pool's clock."""

    def __init__(self, pool, client, server):
        self.pool = pool
        number = len(pool.wires)
        caller, callee = (_HOSTS[client], 41000 + number), (_HOSTS[server], _PORTS[server])
        self._talk = Conversation(caller, callee, sequences=(3_000_000_000 + number, 2_500_000_000), mss=pool.mss)
        self.frames = self._talk.frames
        pool.wires.append(self)
        self.tcp("connect")

    def tcp(self, step, *arguments):
        """One step of `Conversation`."""
        self._talk.time = self.pool.time
        getattr(self._talk, step)(*arguments)
        self.pool.time = self._talk.time

    def say(self, side, *messages, acked=True):
        for message in messages:
            self.tcp("send", side, b"".join(map(bytes, cedar_packets(message))), acked)


class Pool:
    def __init__(self, version, date=None, windows=False, mss=1448):
        self.version = version
        self.windows = windows
        self.mss = mss
        self.date = datetime(*(date or (2010, 1, 1)), 12, tzinfo=UTC)
        self.time = self._born = self.date.timestamp()
        self.wires = []
        self.files = []  # those that were delivered whole
        self.control = None
        self._sessions = {}

    def since(self, version):
        return tuple(map(int, self.version.split("."))) >= tuple(map(int, version.split(".")))

    def wait(self, seconds):
        self.time += seconds

    def frames(self):
        return merge(*(wire.frames for wire in self.wires))

    def note_file(self, name, direction, data):
        digest = hashlib.sha256(data).hexdigest()
        self.files.append({"name": name, "direction": direction, "size": len(data), "sha256": digest})

    def ad(self, my_type="", target_type="", **attributes):
        """The types travel in the trailer, and before 7.5 the booleans are in capitals."""
        if not self.since("7.5"):
            attributes = {
                name: expression(str(value).upper()) if isinstance(value, bool) else value
                for name, value in attributes.items()
            }
        untyped = "" if self.since("7.0") else "(unknown type)"
        return ClassAd(attributes=attributes, my_type=my_type or untyped, target_type=target_type or untyped)

    @property
    def version_string(self):
        return f"$CondorVersion: {self.version} {self.date:%b %d %Y} $"

    @property
    def claim_id(self):
        if not self.since("6.7"):
            return f"{sinful('STARTD')}#{OLD_CLAIM_KEY}"
        return f"{sinful('STARTD')}#{int(self._born) - 86400}#3#{CLAIM_KEY}"

    # Commands.

    def command(self, client, server, request):
        """Connects, and sends a command after the handshake. No side asks for authentication, so there is no key."""
        wire, session = Wire(self, client, server), self._sessions.get((client, server))
        methods = {
            "AuthMethods": "NTSSPI,KERBEROS" if self.windows else "FS,KERBEROS,GSI",
            "CryptoMethods": "3DES,BLOWFISH",
        }
        offer = methods | {
            "OutgoingNegotiation": "PREFERRED",
            "Subsystem": client,
            "ServerPid": _PIDS[client],
            "SessionDuration": "86400" if self.since("7.0") else "8640000",
            "RemoteVersion": self.version_string,
            "ServerCommandSock": sinful(client),
            "Command": request.cmd,
        }
        features = ("Authentication", "Encryption", "Integrity")
        agreed = dict.fromkeys(features, "NO") | {"Enact": "YES"}
        if session:
            wire.say(CLIENT, cedar.DC_AUTHENTICATE(policy=self.ad(**offer, **agreed, UseSession="YES", Sid=session)))
        else:
            session = f"{'ap' if server == 'SHADOW' else 'ep1'}:{_PIDS[server]}:{int(self.time)}:0"
            self._sessions[client, server] = session
            wishes = dict.fromkeys(features, "OPTIONAL") | {"Enact": "NO", "NewSession": "YES"}
            wire.say(CLIENT, cedar.DC_AUTHENTICATE(policy=self.ad(**offer, **wishes)))
            common = {name: offer[name] for name in ("SessionDuration", "RemoteVersion")}
            wire.say(SERVER, cedar.POLICY(policy=self.ad(**methods, **agreed, **common)))
            valid = "61000,61001" if server == "SHADOW" else "403,404,442,443,444"
            wire.say(SERVER, cedar.SESSION(session=self.ad(Sid=session, ValidCommands=valid)))
        request.cmd = None
        wire.say(CLIENT, request)
        return wire

    def deactivate(self, forcibly=True):
        layer = cedar.DEACTIVATE_CLAIM_FORCIBLY if forcibly else cedar.DEACTIVATE_CLAIM
        wire = self.command("SHADOW", "STARTD", layer(claim_id=self.claim_id))
        if self.since("7.0.5"):
            wire.say(SERVER, cedar.message_layer(f"{layer.__name__}_REPLY")(reply=self.ad(Start=True)))
        wire.tcp("close")

    # The job.

    def call(self, request, **results):
        self.control.say(SERVER, request)
        self.control.say(CLIENT, cedar.message_layer(f"{request.name}_reply")(**results))

    def activate(self, **attributes):
        """The shadow starts job 1.0, and the starter that inherits the socket introduces itself."""
        home = "C:\\Users\\alice\\run\\" if self.windows else "/home/alice/run"
        job = {
            "ClusterId": 1,
            "ProcId": 0,
            "Owner": "alice",
            "JobUniverse": 5,
            "Iwd": home,
            "Cmd": f"{home}model.exe" if self.windows else f"{home}/model",
            "In": "NUL" if self.windows else "/dev/null",
            "Out": "model.out",
            "Err": "model.err",
            "ShouldTransferFiles": "YES",
            "WhenToTransferOutput": "ON_EXIT",
            "WantRemoteSyscalls": False,
            "Requirements": expression(f'(OpSys == "{"WINDOWS" if self.windows else "LINUX"}") && (HasFileTransfer)'),
            "ShadowVersion": self.version_string,
        } | attributes
        if self.since("6.7"):
            job["GlobalJobId"] = f"ap.pool.example#1.0#{int(self._born) - 60}"
        request = cedar.ACTIVATE_CLAIM(claim_id=self.claim_id, starter_version=1, job=self.ad("Job", "Machine", **job))
        self.control = self.command("SHADOW", "STARTD", request)
        self.control.say(SERVER, cedar.ACTIVATE_CLAIM_REPLY(code=1))
        self.wait(0.2)
        job |= {"TransferKey": TRANSFER_KEY, "TransferSocket": sinful("SHADOW")}
        self.call(cedar.get_job_info(), job=self.ad("Job", "Machine", **job))
        slot = "slot1" if self.since("7.0") else "vm1"
        starter = {"StarterIpAddr": sinful("STARTER"), "Name": f"{slot}@ep1.pool.example", "UidDomain": "pool.example"}
        self.call(cedar.register_starter_info(ad=self.ad(**starter, CondorVersion=self.version_string)))
        if self.since("7.1.3"):  # refused, since sessions made from claim ids are off by default
            self.control.say(SERVER, cedar.get_sec_session_info())
            self.control.say(CLIENT, cedar.CALL_FAILED(rval=-1, errno=0))

    def transfer(self, direction, final=None, once=None):
        """Opens a transfer. A shadow with a transfer queue gives its go-ahead for one file at a time."""
        is_input = direction == "input"
        layer = cedar.FILETRANS_UPLOAD if is_input else cedar.FILETRANS_DOWNLOAD
        wire = self.command("STARTER", "SHADOW", layer(transfer_key=TRANSFER_KEY))
        sandbox = Sandbox(wire, direction, SERVER if is_input else CLIENT, (SERVER,) if once is None else once)
        return sandbox.start(not is_input if final is None else final)

    def execute(self, seconds):
        self.call(cedar.begin_execution())
        self.wait(seconds)

    def exit_call(self):
        return cedar.job_exit(status=0, reason=100, ad=self.ad(ImageSize=2412, ExitBySignal=False, ExitCode=0))

    def report_error(self, message, **codes):
        """The starter's critical error, which gets no reply."""
        event = {"EventTypeNumber": 21, "Daemon": "starter", "ExecuteHost": "ep1.pool.example", "ErrorMsg": message}
        self.control.say(SERVER, cedar.ulog(event=self.ad("RemoteErrorEvent", **event, **codes)))
