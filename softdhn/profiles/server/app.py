"""The routes, and the decisions that they take. They are for the live page alone."""

from datetime import UTC, datetime, timedelta
from functools import partial
from time import time_ns
from typing import Annotated, Any, Literal

from fastapi import Body, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel, Field, ValidationError

from softdhn.profiles.decisions import actions
from softdhn.profiles.decisions.answers import Answer
from softdhn.profiles.decisions.history import can_undo, in_words, paper_of
from softdhn.profiles.decisions.log import Decision, StorageError
from softdhn.profiles.decisions.names import pasted_names, topic_names
from softdhn.profiles.decisions.state import State
from softdhn.profiles.matching.page import match_pasted
from softdhn.profiles.pages.render import EXPLORER_PAGE
from softdhn.profiles.project.project import Project
from softdhn.profiles.server.refitter import Refitter
from softdhn.utils.errors import InputError

SOURCE = "softdhn label"
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
LATEST_TIME = 10**14  # milliseconds, well within what a datetime holds


class DecisionRequest(BaseModel):
    """The body of a request. By its `key`, a decision that is sent again is stored once."""

    key: str = Field(min_length=1, max_length=100)

    def decide(self, project: Project) -> Decision:
        raise NotImplementedError

    @property
    def _origin(self) -> dict[str, Any]:
        return {"source": SOURCE, "key": self.key}


class AnswerRequest(DecisionRequest):
    """`time` is when it was given, in milliseconds, and `seen` is the page's revision then."""

    action: Literal["label", "take back", "skip"]
    id: str
    title: str = ""
    topic: str = ""
    time: int = Field(default_factory=lambda: time_ns() // 10**6, ge=0, le=LATEST_TIME)
    seen: int | None = Field(None, ge=0)
    is_undone: bool = Field(False, alias="isUndone")

    def decide(self, project: Project) -> Decision:
        is_suggested = project.model.is_suggested
        action = partial(actions.answer_from_page, given=self._answer(), is_suggested=is_suggested)
        return project.decide(action, SOURCE, f"{self.key} undone" if self.is_undone else self.key)

    def _answer(self) -> Answer:
        time = (EPOCH + timedelta(milliseconds=self.time)).isoformat(timespec="milliseconds")
        name = f"{self.id}\n{self.title}" if self.title else self.id
        if self.is_undone:
            return Answer(None, name, "undo", time=time)
        topics = tuple(topic_names(self.topic)) if self.action == "label" else ()
        return Answer(None, name, self.action, topics, time=time, seen=self.seen)


class RenameRequest(DecisionRequest):
    """From a topic's editor, which may have changed its description too, or only that."""

    topic: str
    into: str
    description: str | None = None

    def decide(self, project: Project) -> Decision:
        is_still_its_name = project.state().meant_name(self.topic) == self.topic
        if self.into == self.topic and is_still_its_name and self.description is not None:
            return project.describe(self.topic, self.description, **self._origin)
        return project.rename(self.topic, self.into, description=self.description, **self._origin)


class MergeRequest(DecisionRequest):
    topic: str
    into: str

    def decide(self, project: Project) -> Decision:
        return project.merge(self.topic, self.into, **self._origin)


class DescribeRequest(DecisionRequest):
    """A typed or pasted list. A topic that is listed with no description keeps its own."""

    lines: str
    with_encoder: bool = Field(False, alias="withEncoder")

    def decide(self, project: Project) -> Decision:
        state = project.state()
        topics = {
            name: description or state.names.get(state.spelling(name), "")
            for name, description in pasted_names(self.lines).items()
        }
        return project.describe(topics, with_encoder=self.with_encoder, **self._origin)


class UndoRequest(DecisionRequest):
    number: int

    def decide(self, project: Project) -> Decision:
        return project.undo(self.number, **self._origin)


class JoinRequest(DecisionRequest):
    people: tuple[str, str]

    def decide(self, project: Project) -> Decision:
        return project.join(*self.people, **self._origin)


class KeepApartRequest(DecisionRequest):
    people: tuple[str, str]

    def decide(self, project: Project) -> Decision:
        return project.keep_apart(*self.people, **self._origin)


class PartRequest(DecisionRequest):
    person: str
    papers: list[str] = Field(min_length=1)

    def decide(self, project: Project) -> Decision:
        return project.part(self.person, self.papers, **self._origin)


class ConfirmRequest(PartRequest):
    """The papers are that person's, and no namesake's."""

    def decide(self, project: Project) -> Decision:
        row = [True, self.person, "", " | ".join(self.papers)]
        return project.decide(partial(actions.correct, kind="people", row=row), **self._origin)


class JoinInstitutionsRequest(DecisionRequest):
    institution: str
    into: str

    def decide(self, project: Project) -> Decision:
        return project.join_institutions([self.institution, self.into], **self._origin)


class PartInstitutionRequest(DecisionRequest):
    spelling: str

    def decide(self, project: Project) -> Decision:
        return project.part_institutions(self.spelling, **self._origin)


# By the last part of the route.
DECISION_REQUESTS: dict[str, type[DecisionRequest]] = {
    "answer": AnswerRequest,
    "rename": RenameRequest,
    "merge": MergeRequest,
    "describe": DescribeRequest,
    "undo": UndoRequest,
    "join": JoinRequest,
    "apart": KeepApartRequest,
    "part": PartRequest,
    "confirm": ConfirmRequest,
    "join-institutions": JoinInstitutionsRequest,
    "part-institution": PartInstitutionRequest,
}


class PastedPaper(BaseModel):
    title: str = ""
    abstract: str = ""
    authors: str = ""
    everyone: bool = False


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
        return JSONResponse([_for_page(decision, state) for decision in reversed(state.decisions)])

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
        return JSONResponse(match_pasted(project, **paper.model_dump()))

    @app.post("/api/files")
    def files() -> Response:
        project.write()
        return JSONResponse({"message": f"They are up to date in {project.path}."})

    return app


def _for_page(decision: Decision, state: State) -> dict[str, Any]:
    """A decision in the form that the page's script reads."""
    paper = paper_of(decision, state)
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
