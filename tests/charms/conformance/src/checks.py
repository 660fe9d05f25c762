"""What ops expects of Juju, in groups. Each runs on the leader of two units."""

import contextlib
import datetime
import socket
import subprocess
from collections.abc import Iterator

import ops
from ops import hookcmds


def same(got: object, wanted: object) -> None:
    """Fail, showing both, unless two values are equal."""
    if got != wanted:
        raise AssertionError(f"got {got!r}, wanted {wanted!r}")


@contextlib.contextmanager
def raises(kind: type[Exception]) -> Iterator[None]:
    """Fail unless the block raises this kind of error."""
    try:
        yield
    except kind:
        return
    raise AssertionError(f"no {kind.__name__} was raised")


def tool(*argv: str) -> str:
    """Run one of the tools that ops does not wrap."""
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout.strip()


def unit(charm: ops.CharmBase) -> None:
    """Check config, status, state, leadership and resources."""
    config = dict(charm.config)
    token = charm.model.get_secret(id=str(config.pop("token")))
    same(token.get_content(), {"value": "from-operator"})
    same(config, {"text": "hello", "number": 7, "ratio": 0.5, "flag": True})
    same(charm.model.juju_version.has_secrets, True)

    charm.unit.status = ops.BlockedStatus("--not a flag")
    status = hookcmds.status_get()
    same((status.status, status.message), ("blocked", "--not a flag"))
    same(charm.app.status, ops.ActiveStatus("2 planned"))

    hookcmds.state_set({"kept": "two\nlines", "dropped": "x"})
    hookcmds.state_delete("dropped")
    same(hookcmds.state_get(None), {"kept": "two\nlines"})

    tool("leader-set", "colour=red")
    same(tool("leader-get", "colour"), "red")
    same(hookcmds.credential_get().type, "kubernetes")
    same(charm.model.resources.fetch("greeting").read_text(), "good morning\n")
    same("registrypath" in charm.model.resources.fetch("image").read_text(), True)


def network(charm: ops.CharmBase) -> None:
    """Check addresses, names and ports."""
    binding = charm.model.get_binding("peers")
    assert binding is not None
    address = str(binding.network.bind_address)
    pod = charm.unit.name.replace("/", "-")
    name = f"{pod}.{charm.app.name}-endpoints.{charm.model.name}.svc.cluster.local"
    same((socket.gethostname(), socket.getfqdn(), socket.gethostbyname(name)), (pod, name, address))
    same(tool("unit-get", "private-address"), address)
    same(str(binding.network.ingress_address) == address, False)

    same(charm.unit.opened_ports(), {ops.Port("tcp", 8080)})
    charm.unit.set_ports(9090, ops.Port("udp", 53))
    same(charm.unit.opened_ports(), {ops.Port("tcp", 9090), ops.Port("udp", 53)})


def storage(charm: ops.CharmBase) -> None:
    """Check that the charm and the workload share a volume."""
    (volume,) = charm.model.storages["data"]
    (volume.location / "shared").write_text("both see this")
    same(charm.unit.get_container("box").pull("/srv/data/shared").read(), "both see this")


def pebble(charm: ops.CharmBase) -> None:
    """Check files, commands, services and notices."""
    box = charm.unit.get_container("box")
    same(box.pull("/etc/from-image").read(), "in the image\n")
    box.push("/etc/pushed/file", "pushed", make_dirs=True, permissions=0o600)
    same(box.exec(["cat", "/etc/pushed/file"]).wait_output(), ("pushed", ""))
    box.restart("idle")
    same(box.get_service("idle").is_running(), True)
    box.pebble.notify(ops.pebble.NoticeType.CUSTOM, "example.com/word", data={"word": "heard"})


def secrets(charm: ops.CharmBase) -> None:
    """Check a secret from its creation to its removal."""
    secret = charm.unit.add_secret(
        {"note": "a\nb"},
        label="mine",
        description="d",
        expire=datetime.timedelta(days=1),
        rotate=ops.SecretRotate.DAILY,
    )
    info = secret.get_info()
    same((info.label, info.description, info.revision, info.rotation), ("mine", "d", 1, ops.SecretRotate.DAILY))
    same((info.expires is None, info.rotates is None), (False, False))
    same(charm.model.get_secret(label="mine").get_content(), {"note": "a\nb"})
    same(len(hookcmds.secret_ids()), 2)

    (relation,) = charm.model.relations["server"]
    secret.grant(relation, unit=next(iter(relation.units)))
    secret.revoke(relation, unit=next(iter(relation.units)))
    secret.remove_all_revisions()
    same(len(hookcmds.secret_ids()), 1)

    shared = charm.model.get_secret(label="shared")
    same(shared.peek_content(), {"password": "second"})
    same(shared.get_info().revision, 2)


def relations(charm: ops.CharmBase) -> None:
    """Check members, bags and goals."""
    (peers,) = charm.model.relations["peers"]
    (other,) = peers.units
    same(peers.data[other]["name"], other.name)
    same("ingress-address" in peers.data[other], True)

    (server,) = charm.model.relations["server"]
    same((server.app.name, [member.name for member in server.units]), ("consumer", ["consumer/0"]))
    same(server.remote_model.uuid, charm.model.uuid)
    hookcmds.relation_set({"extra": "yes"}, server.id, app=True)
    same(hookcmds.relation_get(server.id, key="extra", unit=charm.app.name, app=True), "yes")
    same(charm.model.relations["client"], [])

    goals = hookcmds.goal_state()
    same(set(goals.units), {charm.unit.name, other.name})
    same(set(goals.relations["server"]), {"consumer", "consumer/0"})


def refusals(charm: ops.CharmBase) -> None:
    """Check that ops recognises Juju's errors."""
    with raises(ops.SecretNotFoundError):
        charm.model.get_secret(label="absent")
    with raises(ops.SecretNotFoundError):
        charm.model.get_secret(id="secret:" + "0" * 20)
    with raises(hookcmds.Error):
        hookcmds.juju_reboot()
    with raises(hookcmds.Error):
        hookcmds.open_port("tcp", 100, to_port=200)
    dead = charm.model.get_relation("server", 99)
    assert dead is not None
    same((dead.active, dead.units), (False, set()))
