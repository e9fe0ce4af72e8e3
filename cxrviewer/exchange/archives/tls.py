"""TLS for both protocols, and the reason when it fails."""

import ssl
from pathlib import Path

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.settings import Settings


def tls_context(settings: Settings, server: bool = False) -> ssl.SSLContext:
    """Checks the chain, the dates and a server's name.

    `ssl.create_default_context` also demands the X.509 extensions that public authorities write and many hospitals'
    own leave out.
    """
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if server else ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # the named authority need not be a root
    try:
        if settings.authority:
            content = Path(settings.authority).read_bytes()
            context.load_verify_locations(cadata=content.decode("ascii", "ignore") if b"-----" in content else content)
            context.verify_mode = ssl.CERT_REQUIRED
        elif not server:
            context.load_default_certs()
        if settings.certificate:
            context.load_cert_chain(settings.certificate, settings.key or None, password="")
    except (OSError, ValueError) as error:
        raise UserError(f"The TLS files cannot be used. They must be PEM, with no password: {error}") from error
    return context


def tls_failure(who: str, error: ssl.SSLError) -> str:
    """A sentence that gives OpenSSL's reason."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"The certificate of {who} was refused: {error.verify_message.rstrip('.')}."
    reason = (error.reason or "the connection ended").lower().replace("_", " ")
    return f"TLS with {who} failed: {reason}. Check that both sides use TLS, and each other's certificates."
