"""The routes. They are for the live page alone, and may change with it."""

from typing import Annotated, Any

from fastapi import Body, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel, ValidationError

from softdhn.profiles.decisions.log_file import StorageError
from softdhn.profiles.matching.pasted import match_pasted
from softdhn.profiles.pages.render import EXPLORER_SCRIPTS, EXPLORER_STYLES, render_page
from softdhn.profiles.server.decisions import KINDS, listed
from softdhn.profiles.server.follower import Follower
from softdhn.utils.errors import InputError


class PastedPaper(BaseModel):
    title: str = ""
    abstract: str = ""
    authors: str = ""


def application(follower: Follower) -> FastAPI:
    """Its routes are plain functions, which FastAPI runs in threads."""
    app, project = FastAPI(openapi_url=None), follower.project
    page = render_page("softdhn", None, EXPLORER_SCRIPTS, EXPLORER_STYLES)
    for kind in (InputError, OSError, ValidationError, RequestValidationError, Exception):
        app.add_exception_handler(kind, _failure)

    @app.get("/")
    def explorer() -> Response:
        return HTMLResponse(page)

    @app.get("/api/contents")
    def contents() -> Response:
        return Response(follower.contents(), 200, {"Content-Encoding": "gzip"}, "application/json")

    @app.get("/api/labelling")
    def labelling(seen: str = "") -> Response:
        status = follower.status(seen)
        return JSONResponse(status) if status else Response(status_code=204)

    @app.post("/api/question")
    def question(id: Annotated[str, Body(embed=True)]) -> Response:
        return JSONResponse(follower.labelling.question(id))

    @app.get("/api/history")
    def history() -> Response:
        state = project.state()
        decisions = project.decisions()[: state.revision]
        return JSONResponse([listed(decision, state) for decision in reversed(decisions)])

    @app.get("/api/kept/{project_id}")
    def kept(request: Request) -> Response:
        """The cookies of this path, which a script can set and not read. See other_ports.js."""
        return JSONResponse(request.cookies)

    @app.post("/api/decisions/{kind}")
    def decide(kind: str, sent: dict[str, Any]) -> Response:
        if kind not in KINDS:
            raise HTTPException(404)
        decision = listed(KINDS[kind].model_validate(sent).make(project), project.state())
        stored = JSONResponse({"decision": decision, "labelling": follower.status()})
        follower.wake()
        return stored

    @app.post("/api/match")
    def match(paper: PastedPaper) -> Response:
        return JSONResponse(match_pasted(project, paper.title, paper.abstract, paper.authors))

    @app.post("/api/files")
    def files() -> Response:
        project.write()
        return JSONResponse({"message": f"They are up to date in {project.path}."})

    return app


def _failure(_: Request, error: Exception) -> Response:
    """After a status from 400, the page gives an answer up. From 500, it sends it again."""
    if isinstance(error, ValidationError | RequestValidationError):
        first = error.errors()[0]
        status, detail = 422, f"{' '.join(map(str, first['loc']))}: {first['msg']}"
    elif isinstance(error, InputError) and not isinstance(error, StorageError):
        status, detail = 400, str(error)
    else:
        status, detail = 503, f"The server failed: {str(error) or type(error).__name__}."
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status)
