"""TLS, by both protocols."""

import socket
import ssl
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from ipaddress import ip_address

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.dimse.receiver import Receiver
from cxrviewer.exchange.archives.settings import Node
from tests.archives.servers import LOOPBACK, archive_of, free_port, push, settings_for, settings_with, wait_until
from tests.archives.stand_ins import PENDING, closed_port, stand_in, web_stand_in

each_protocol = pytest.mark.parametrize("protocol", ["dimse", "web"])


@pytest.fixture
def authority(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    authority.issue_cert(LOOPBACK).private_key_and_cert_chain_pem.write_to_path(tmp_path / "ours.pem")
    authority.files = {"authority": str(tmp_path / "authority.pem"), "certificate": str(tmp_path / "ours.pem")}
    return authority


def context_of(authority, purpose, name=LOOPBACK):
    context = ssl.create_default_context(purpose)
    authority.configure_trust(context)
    if name:
        authority.issue_cert(name).configure_cert(context)
    return context


@contextmanager
def echo_of(protocol, context):
    """Yields a function that calls a TLS archive, with the settings that it is given."""
    if protocol == "dimse":
        with stand_in(context) as port:
            yield lambda **local: archive_of(settings_for(port, tls=True, local=local)).echo()
    else:
        with web_stand_in(lambda request: (204, {}, b""), context) as url:
            yield lambda **local: archive_of(settings_with(Node("Archive", url=url), **local)).echo()


@each_protocol
def test_a_hospitals_own_authority_is_trusted_though_it_lacks_the_usual_extensions(protocol, tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now()
    hospital, pacs = (x509.Name.from_rfc4514_string(f"CN={name}") for name in ("Hospital", "PACS"))

    def certificate(subject, extension):
        day = timedelta(1)
        builder = x509.CertificateBuilder(hospital, subject, key.public_key(), 1, now - day, now + day)
        return builder.add_extension(extension, critical=False).sign(key, hashes.SHA256())

    own = certificate(pacs, x509.SubjectAlternativeName([x509.IPAddress(ip_address(LOOPBACK))]))
    root = certificate(hospital, x509.BasicConstraints(True, None))
    pem, path = serialization.Encoding.PEM, tmp_path / "hospital.cer"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "pacs.pem").write_bytes(private + own.public_bytes(pem))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "pacs.pem")
    with echo_of(protocol, context) as echo:
        for content in (root.public_bytes(pem), root.public_bytes(serialization.Encoding.DER)):
            path.write_bytes(content)
            echo(authority=str(path))
        with pytest.raises(UserError, match="was refused: unable to get local issuer"):
            echo()


@each_protocol
@pytest.mark.parametrize(
    ("name", "dates", "reason"),
    [("other.test", {}, "mismatch"), (LOOPBACK, {"not_after": datetime(2020, 1, 1)}, "has expired")],
)
def test_a_refusal_gives_its_reason(authority, protocol, name, dates, reason):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name, **dates).configure_cert(context)
    with echo_of(protocol, context) as echo, pytest.raises(UserError, match=f"certificate of Archive.*{reason}"):
        echo(**authority.files)


@each_protocol
def test_an_archive_may_demand_this_computers_certificate(authority, protocol):
    context = context_of(authority, ssl.Purpose.CLIENT_AUTH)
    context.verify_mode = ssl.CERT_REQUIRED
    with echo_of(protocol, context) as echo:
        echo(**authority.files)
        with pytest.raises(UserError, match=r"certificate required|dropped|cannot be reached"):
            echo(authority=authority.files["authority"])


def test_films_come_over_tls_and_never_in_plain_text(authority, film, received):
    with stand_in(context_of(authority, ssl.Purpose.CLIENT_AUTH), get=lambda event: iter([1, (PENDING, film)])) as port:
        received.fetch(settings_for(port, tls=True, local=authority.files), "1.2")
        with pytest.raises(UserError, match="receiver to use TLS"):
            received.fetch(settings_for(port, tls=True, retrieve="move", local=authority.files), "1.2")
    assert len(received.files()) == 1


def test_a_file_that_is_no_certificate_is_explained():
    with closed_port() as port, pytest.raises(UserError, match="TLS files"):
        archive_of(settings_for(port, tls=True, local={"authority": __file__})).echo()


def test_a_tls_receiver_turns_away_plain_and_unproven_callers_and_outlasts_a_silent_one(authority, film, received):
    settings = settings_for(free_port(), tls=True, local=authority.files | {"receive_tls": True})

    def call(tls):
        return push([film], settings.port, settings.title, "ARCHIVE", tls)

    with socket.socket() as silent, closing(Receiver(settings, received.inbox)):
        silent.connect((LOOPBACK, settings.port))
        assert call(None) is None
        assert call(context_of(authority, ssl.Purpose.SERVER_AUTH, name=None)) is None
        assert call(context_of(authority, ssl.Purpose.SERVER_AUTH)) == [0]
        wait_until(lambda: any("did not return a certificate" in error for error in received.errors))
    assert len(received.files()) == 1
