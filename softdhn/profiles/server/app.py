"""The routes. They are for the live page alone, and may change with it."""

from typing import Annotated, Any

from fastapi import Body, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel, ValidationError

from softdhn.profiles.decisions.history import can_undo, in_words
from softdhn.profiles.decisions.log import Decision, StorageError
from softdhn.profiles.decisions.state import State
from softdhn.profiles.matching.page import match_pasted
from softdhn.profiles.pages.render import EXPLORER_PAGE
from softdhn.profiles.server.refitter import Refitter
from softdhn.profiles.server.requests import DECISION_REQUESTS
from softdhn.utils.errors import InputError


class PastedPaper(BaseModel):
    title: str = ""
    abstract: str = ""
    authors: str = ""


def create_app(refitter: Refitter) -> FastAPI:
    """The routes are plain functions, which FastAPI runs in threads."""
    app = FastAPI(openapi_url=None)
    project = refitter.project
    page = EXPLORER_PAGE.render("softdhn", None)
    for kind in (InputError, OSError, ValidationError, RequestValidationError, Exception):
        app.add_exception_handler(kind, _error_response)

    @app.get("/")
    def explorer() -> Response:
        return HTMLResponse(page)

    @app.get("/api/contents")
    def contents() -> Response:
        return Response(refitter.contents(), 200, {"Content-Encoding": "gzip"}, "application/json")

    @app.get("/api/labelling")
    def labelling(seen: str = "") -> Response:
        status = refitter.status(seen)
        return JSONResponse(status) if status else Response(status_code=204)

    @app.post("/api/question")
    def question(id: Annotated[str, Body(embed=True)]) -> Response:
        return JSONResponse(refitter.labelling.question(id))

    @app.get("/api/history")
    def history() -> Response:
        state = project.state()
        decisions = project.ledger.log.decisions()[: state.revision]
        return JSONResponse([_for_page(decision, state) for decision in reversed(decisions)])

    @app.get("/api/kept/{project_id}")
    def kept(request: Request) -> Response:
        """The cookies of this path, which a script can set and not read. See outbox.js."""
        return JSONResponse(request.cookies)

    @app.post("/api/decisions/{kind}")
    def decide(kind: str, body: dict[str, Any]) -> Response:
        if kind not in DECISION_REQUESTS:
            raise HTTPException(404)
        decision = DECISION_REQUESTS[kind].model_validate(body).decide(project)
        reply = {"decision": _for_page(decision, project.state()), "labelling": refitter.status()}
        response = JSONResponse(reply)
        refitter.wake()  # only now, as the refit would slow the reply
        return response

    @app.post("/api/match")
    def match(paper: PastedPaper) -> Response:
        return JSONResponse(match_pasted(project, paper.title, paper.abstract, paper.authors))

    @app.post("/api/files")
    def files() -> Response:
        project.write()
        return JSONResponse({"message": f"They are up to date in {project.path}."})

    return app


def _for_page(decision: Decision, state: State) -> dict[str, Any]:
    """As the page's `Decision`."""
    paper = state.papers.get(decision.number)
    return {
        "number": decision.number,
        "time": decision.time,
        "source": decision.source,
        "what": in_words(decision, state),
        "title": (paper.title or paper.id) if paper else "",
        "isUndone": decision.number in state.undone,
        "isIdle": decision.number in state.idle,
        "canUndo": can_undo(decision, state),
    }


def _error_response(_: Request, error: Exception) -> Response:
    """After a status from 400, the page gives an answer up. From 500, it sends it again."""
    if isinstance(error, ValidationError | RequestValidationError):
        first = error.errors()[0]
        return _refusal(422, f"{' '.join(map(str, first['loc']))}: {first['msg']}")
    if isinstance(error, InputError) and not isinstance(error, StorageError):
        return _refusal(400, str(error))
    return _refusal(503, f"The server failed: {str(error) or type(error).__name__}.")


def _refusal(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status)
