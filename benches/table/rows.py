"""The rows of the table: what we run, and what the peers run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Micro:
    """A program that prints ns per operation for `case`."""

    program: str
    case: str


@dataclass(frozen=True)
class Server:
    """A fixed-reply HTTP server, with `idle` silent connections beside the busy ones."""

    program: str
    idle: int = 0


Subject = Micro | Server


@dataclass(frozen=True)
class Row:
    work: str
    ours: Subject
    peers: dict[str, Subject]


def same_case(work: str, case: str, peers: str, ours: str = "micro") -> Row:
    programs: dict[str, Subject] = {name: Micro(name.lower(), case) for name in peers.split()}
    return Row(work, Micro(ours, case), programs)


ROWS = [
    same_case("resume and yield, GCC, static", "switch", "Boost"),
    same_case("resume and yield, GCC, shared", "switch", "Boost", "micro-shared"),
    same_case("resume and yield, Clang, static", "switch", "Boost", "micro-clang"),
    same_case("resume and yield, Clang, shared", "switch", "Boost", "micro-clang-shared"),
    same_case("resume and yield, Rust", "switch", "corosensei", "coweave"),
    same_case("create, run, destroy", "create", "Boost"),
    same_case("spawn and join, 100 at a time", "spawn", "Boost tokio Go"),
    same_case("spawn 100,000, then join", "spawn_burst", "tokio Go"),
    same_case("two tasks pausing in turn", "yield", "Boost tokio Go"),
    same_case("10,000 tasks pausing in turn", "yield_10k", "tokio Go"),
    same_case("channel round trip", "channel", "Boost tokio Go"),
    same_case("timeout around a pause", "timeout", "tokio Go"),
    same_case("lateness of a 200 µs sleep", "sleep_late", "tokio Go"),
    Row(
        "CPU per HTTP reply",
        Server("http"),
        {
            "epoll": Server("epoll_http"),
            "libuv": Server("uv_http"),
            "tokio": Server("tokio_http"),
            "Go": Server("go_http"),
        },
    ),
    Row(
        "the same, beside 10,000 idle",
        Server("http", idle=10_000),
        {"ours with none idle": Server("http")},
    ),
    Row(
        "the same, in Lua",
        Server("benches/lua/http.lua"),
        {
            "luv": Server("benches/peers/luv_http.lua"),
            "cqueues": Server("benches/peers/cqueues_http.lua"),
        },
    ),
]
