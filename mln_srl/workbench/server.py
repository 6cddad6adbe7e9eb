"""The workbench over HTTP, for this machine's user alone."""

import secrets
import socket
import threading
import webbrowser
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any

import msgspec
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from mln_srl.errors import UserError
from mln_srl.formats.html import read_styles
from mln_srl.runtime.progress import print_message
from mln_srl.workbench.offers import Correction
from mln_srl.workbench.rule_files import ConflictError
from mln_srl.workbench.service import SentenceReference, WorkbenchService
from mln_srl.workbench.settings import build_settings
from mln_srl.workbench.views import FrameView

HOST = "127.0.0.1"
MAX_REQUEST_BYTES = 1_000_000
SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
# A length constraint makes pydantic reject lone surrogates.
Text = Annotated[str, Field(max_length=MAX_REQUEST_BYTES)]


class LabelRequest(BaseModel):
    text: Text


class DraftRequest(BaseModel):
    # The editor's text of each file, by name. Other files are read from disk.
    drafts: dict[str, Text] = {}


class TextRequest(DraftRequest):
    text: Text


class DocumentRequest(TextRequest):
    name: Text


class QueueSentenceRequest(DraftRequest):
    index: int


class ExplainRequest(DraftRequest):
    sentence: SentenceReference
    why_not: Correction | None = None


class OfferRequest(DraftRequest):
    sentence: SentenceReference
    correction: Correction


class ScoreRequest(DraftRequest):
    baseline: str = "shipped"
    limit: Annotated[int, Field(ge=0)] = 50


class AcceptRequest(BaseModel):
    index: int
    text: Text
    frames: list[FrameView] | None


class SaveRequest(BaseModel):
    name: str
    text: Text
    version: str


def create_application(service: WorkbenchService, port: int, key: str) -> FastAPI:
    """Return the application that serves `service` at `port`. The page's own requests must carry `key`."""
    # FastAPI's own documentation pages load scripts from the internet.
    app = FastAPI(title="mlnsrl", docs_url=None, redoc_url=None, openapi_url=None)
    _add_error_handlers(app)
    _add_routes(app, service)

    @app.middleware("http")
    async def check_access(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
        response = _reject_request(request, port, key) or await call_next(request)
        response.headers.update(SECURITY_HEADERS)
        return response

    @app.get("/common.css")
    def get_common_styles() -> Response:
        return Response(read_styles("base"), media_type="text/css")

    app.mount("/", StaticFiles(directory=Path(__file__).parent / "page", html=True))
    return app


def open_listener(port: int) -> socket.socket:
    """Return a socket that listens on loopback at `port`, or at any free port for 0. Raises `UserError` if in use."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise UserError(f"Port {port} cannot be used ({error.strerror}). Give --port another, or 0 for any.") from None
    # Without this, a response's second packet waits 40 ms for the first to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run_server(service: WorkbenchService, listener: socket.socket, open_browser: bool) -> None:
    """Print the address of `service`, open it if `open_browser`, and serve it on `listener` until interrupted."""
    port = listener.getsockname()[1]
    key = secrets.token_urlsafe(16)
    address = f"http://{HOST}:{port}/#{key}"
    print_message(f"The workbench is at {address}\nCtrl-C stops it.")
    if open_browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    uvicorn.Server(uvicorn.Config(create_application(service, port, key), log_level="warning")).run([listener])


def _build_error_response(status: int, message: str) -> JSONResponse:
    return JSONResponse({"error": message}, status)


def _reject_request(request: Request, port: int, key: str) -> JSONResponse | None:
    """Refuse cross-origin requests, DNS rebinding, other users' access to files, and oversized bodies."""
    headers = request.headers
    hosts = [f"{name}:{port}".removesuffix(":80") for name in (HOST, "localhost")]
    if headers.get("host") not in hosts or headers.get("origin") not in [None, *(f"http://{host}" for host in hosts)]:
        return _build_error_response(403, "The workbench answers only its own page and programs on this machine.")
    has_key = secrets.compare_digest(headers.get("x-key", "").encode(), key.encode())
    if request.url.path.startswith("/bench/") and not has_key:
        return _build_error_response(403, "Open the workbench at the whole address that `mlnsrl serve` printed last.")
    if "transfer-encoding" in headers:
        return _build_error_response(411, "A request must have a Content-Length header.")
    if int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
        message = f"A request has at most {MAX_REQUEST_BYTES:,} bytes. Use `mlnsrl run` or --annotate for more."
        return _build_error_response(413, message)
    return None


def _add_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(UserError)
    def report_user_error(_: Request, error: UserError) -> Response:
        return _build_error_response(409 if isinstance(error, ConflictError) else 422, str(error))

    @app.exception_handler(HTTPException)
    def report_http_error(_: Request, error: HTTPException) -> Response:
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)

    @app.exception_handler(RequestValidationError)
    def report_validation_error(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        cause = f"{first['loc'][-1]!a}: {first['msg']}"
        return _build_error_response(422, f'Send JSON such as {{"text": "..."}}, as application/json: {cause}.')


def _add_routes(app: FastAPI, service: WorkbenchService) -> None:
    service_lock = threading.Lock()
    # Saving a rule file does not wait for a score.
    file_lock = threading.Lock()

    def call_locked(function: Callable[..., Any], *arguments: Any, lock: threading.Lock = service_lock) -> Response:
        with lock:
            return JSONResponse(msgspec.to_builtins(function(*arguments)))

    @app.post("/api/label")
    def label_records(body: LabelRequest) -> Response:
        return call_locked(lambda: {"sentences": service.label_records(body.text)})

    @app.post("/bench/settings")
    def get_settings() -> Response:
        return call_locked(build_settings, service)

    @app.post("/bench/files")
    def read_files() -> Response:
        return call_locked(service.rule_files.read_files, lock=file_lock)

    @app.post("/bench/save")
    def save_file(body: SaveRequest) -> Response:
        return call_locked(service.rule_files.save_file, body.name, body.text, body.version, lock=file_lock)

    @app.post("/bench/check")
    def check_drafts(body: DraftRequest) -> Response:
        return call_locked(service.check_drafts, body.drafts)

    @app.post("/bench/label")
    def label_text(body: TextRequest) -> Response:
        return call_locked(service.label_text, body.text, body.drafts)

    @app.post("/bench/explain")
    def explain_sentence(body: ExplainRequest) -> Response:
        return call_locked(service.explain_sentence, body.sentence, body.why_not, body.drafts)

    @app.post("/bench/score")
    def compute_score(body: ScoreRequest) -> Response:
        return call_locked(service.compute_score, body.drafts, body.baseline, body.limit)

    @app.post("/bench/offer")
    def offer_rules(body: OfferRequest) -> Response:
        return call_locked(service.offer_rules, body.sentence, body.correction, body.drafts)

    @app.post("/bench/queue")
    def get_queue_state() -> Response:
        return call_locked(service.get_queue_state)

    @app.post("/bench/open")
    def open_document(body: DocumentRequest) -> Response:
        return call_locked(service.open_document, body.name, body.text, body.drafts)

    @app.post("/bench/sentence")
    def label_queue_sentence(body: QueueSentenceRequest) -> Response:
        return call_locked(service.label_queue_sentence, body.index, body.drafts)

    @app.post("/bench/accept")
    def accept_sentence(body: AcceptRequest) -> Response:
        return call_locked(service.accept_sentence, body.index, body.text, body.frames)
