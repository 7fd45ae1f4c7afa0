"""gdb commands for coweave's tasks, in a live process or a core file.

(gdb) source coweave-gdb.py
(gdb) cw-tasks
(gdb) cw-backtrace ID [arguments of backtrace]
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import gdb
import gdb.unwinder

NAME_BYTES = 32
PLACE_OFFSET = 8  # of a stackless `Body`'s place, after its flag and its line
CPSR_THUMB = 0x20
MOST_AWAITS = 10_000
SYMBOLS = ("cw_debugger_facts", "coweave::runtime::diagnostics::debugger::cw_debugger_facts")
# In the order of `State` and `Body` in src/runtime/task, and of `Registers` in src/arch.
STATES = ("ready", "running", "waiting", "waiting")
BODIES = ("not started", "stackful", "stackless")
REGISTERS = {
    "i386:x86-64": ("rsp", "rip", "rbp", "rbx"),
    "arm": ("sp", "pc", "r6", "r7", "r11"),
    "aarch64": ("sp", "pc", "x29", "x19"),
    "riscv:rv64": ("sp", "pc", "fp", "s1"),
}


def processor() -> str:
    name = gdb.selected_inferior().architecture().name()
    return "arm" if name.startswith("arm") else name.removesuffix(":intel")


def word() -> int:
    """The size of a pointer in the program."""
    return gdb.lookup_type("char").pointer().sizeof


def read(address: int, size: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, size))


def number(address: int, size: int = 0) -> int:
    return int.from_bytes(read(address, size or word()), "little")


def pointer(address: int) -> gdb.Value:
    return gdb.Value(address).cast(gdb.lookup_type("char").pointer())


def awaits(frame: int) -> Iterator[tuple[str, str]]:
    """The function and the place of each cw_task_frame that is to be shown, innermost first."""
    for _ in range(MOST_AWAITS):
        if not frame:
            return
        caller, function, file = (number(frame + word() * index) for index in range(3))
        if file:
            name = pointer(function).string(errors="replace") if function else "?"
            yield name, f"{pointer(file).string(errors='replace')}:{number(frame + 3 * word(), 4)}"
        frame = caller


@dataclass
class Task:
    loop: str
    id: int
    name: str
    state: str
    body: str
    function: str
    argument: int
    coro: int
    registers: int
    awaits: list[tuple[str, str]]


class Library:
    """The loops, read by the offsets that the library itself publishes."""

    def __init__(self) -> None:
        self.at: dict[str, int] = {}
        with gdb.with_parameter("language", "c"):
            start = self.find()
            self.first_loop = number(number(start))
            entry = start + word()
            while name := pointer(number(entry)).string():
                self.at[name] = number(entry + word())
                entry += 2 * word()

    @staticmethod
    def find() -> int:
        for symbol in SYMBOLS:
            try:
                return int(gdb.parse_and_eval(f"(unsigned long)&'{symbol}'"))
            except gdb.error:
                continue
        raise gdb.GdbError("no coweave here: the program lacks it, or its symbols")

    def nodes(self, head: int) -> Iterator[int]:
        seen = {0, head}
        node = head
        while (node := number(node + self.at["link.next"])) not in seen:
            seen.add(node)
            yield node

    def loops(self) -> Iterator[tuple[str, int]]:
        """The label and the root group of each loop.

        A pool's loop has its cw_loop_index, with a suffix if another pool has that index too.
        Other loops have no index, and are numbered after those, from 1 at the least.
        """
        pooled: list[tuple[int, int]] = []
        plain: list[int] = []
        entry = self.first_loop
        while entry:
            index_bytes = read(entry + self.at["loop.index"], word())
            index = int.from_bytes(index_bytes, "little", signed=True)
            root = number(entry + self.at["loop.root"])
            if root and index >= 0:
                pooled.append((index, root))
            elif root:
                plain.append(root)
            entry = number(entry + self.at["loop.next"])

        seen: Counter[int] = Counter()
        for index, root in sorted(pooled, key=lambda loop: loop[0]):
            seen[index] += 1
            yield (f"{index}" if seen[index] == 1 else f"{index}-{seen[index]}"), root
        for index, root in enumerate(plain, max(seen, default=0) + 1):
            yield str(index), root

    def tasks(self) -> Iterator[Task]:
        for loop, root in self.loops():
            scopes = [root]
            while scopes:
                scope = scopes.pop()
                scopes.extend(self.nodes(scope + self.at["scope.children"]))
                if number(scope + self.at["scope.kind"], 1) == self.at["kind.group"]:
                    for task in self.nodes(scope + self.at["group.members"]):
                        yield self.task(loop, task)

    def task(self, loop: str, address: int) -> Task:
        def field(name: str, size: int = 0) -> int:
            return number(address + self.at[f"task.{name}"], size)

        name, frames = b"", 0
        if extras := field("extras"):
            name = read(extras + self.at["extras.name"], NAME_BYTES).partition(b"\0")[0]
            frames = number(extras + self.at["extras.frames"])
        body = address + self.at["task.body"]
        coro = number(body + word())
        if BODIES[field("body", 1)] == "stackless" and number(body + 1, 1):
            frames = number(body + PLACE_OFFSET)
        chain = list(awaits(frames))
        function = field("function") & ~int(processor() == "arm")  # without Thumb's mark
        symbol = gdb.execute(f"info symbol {function}", to_string=True)
        return Task(
            loop=loop,
            id=field("id", 8),
            name=name.decode(errors="replace"),
            state=STATES[field("state", 1)],
            body=BODIES[field("body", 1)],
            function=chain[-1][0] if chain else symbol.partition(" in section")[0].strip(),
            argument=field("argument"),
            coro=coro,
            registers=coro + self.at["coro.registers"],
            awaits=chain,
        )


@dataclass
class FrameId:
    sp: gdb.Value
    pc: gdb.Value


def innermost_real_level() -> int:
    """Inlined calls have no frame of their own, and gdb offers them to no unwinder."""
    frame: gdb.Frame | None = gdb.newest_frame()
    level = 0
    while frame and frame.type() == gdb.INLINE_FRAME:
        frame, level = frame.older(), level + 1
    return level


def first_frames(coro: int) -> dict[int, str]:
    """The level and name of each coroutine's outermost frame, up to that of the one at `coro`.

    gdb takes them for signal frames. What is beyond the last was left by an earlier turn.
    """
    found: dict[int, str] = {}
    frame: gdb.Frame | None = gdb.newest_frame()
    while frame:
        if frame.type() == gdb.SIGTRAMP_FRAME and frame.level() > UNWINDER.level:
            symbol = gdb.execute(f"info symbol {frame.pc()}", to_string=True)
            found[frame.level()] = re.split(r" \+ | in section", symbol)[0]
            if int(frame.read_register("sp")) == coro:
                break
        frame = frame.older()
    return found


class ParkedTaskUnwinder(gdb.unwinder.Unwinder):
    """Makes a parked task the caller of the frame at `level`.

    Setting the registers would do in a live process, but a core file has none to set.
    """

    def __init__(self) -> None:
        super().__init__("coweave")
        self.registers = 0
        self.level = 0

    def __call__(self, pending_frame: gdb.PendingFrame) -> gdb.UnwindInfo | None:
        if not self.registers or pending_frame.level() != self.level:
            return None
        # The lowest address, so that gdb takes any stack for further out.
        info = pending_frame.create_unwind_info(FrameId(pointer(word()), pointer(0)))
        if processor() == "arm":
            # The lowest bit of the saved address says whether the code is Thumb.
            is_thumb = number(self.registers + word()) & 1
            info.add_saved_register("cpsr", pointer(CPSR_THUMB * is_thumb))
        for index, name in enumerate(REGISTERS[processor()]):
            saved = number(self.registers + word() * index)
            # gdb looks just before a return address, where the switch has no table.
            is_moved_on = name in ("rip", "pc") and processor() != "arm"
            info.add_saved_register(name, pointer(saved + is_moved_on))
        return info


class ListTasks(gdb.Command):
    """List coweave's tasks: cw-tasks."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        for task in Library().tasks():
            print(
                f"{task.loop}.{task.id:<6} {task.name!r:<20} {task.state:<8} "
                f"{task.body:<12} {task.function}({task.argument:#x})"
            )


class ShowStack(gdb.Command):
    """Show a task's awaits, and its stack if it is parked: cw-backtrace [LOOP.]ID [full]."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        wanted, _, options = argument.partition(" ")
        found = [it for it in Library().tasks() if wanted in (str(it.id), f"{it.loop}.{it.id}")]
        if not found:
            raise gdb.GdbError(f"no task {wanted!r}: cw-tasks lists them")
        if len(found) > 1:
            first = f"{found[0].loop}.{wanted}"
            raise gdb.GdbError(f"{len(found)} loops have a task {wanted}: say which, as in {first}")
        self.show(found[0], options)

    @staticmethod
    def show(task: Task, options: str) -> None:
        for depth, (function, place) in enumerate(task.awaits):
            print(f"#{depth:<2} co_await in {function} at {place}")
        if task.body != "stackful" and task.awaits:
            return
        if task.body != "stackful":
            raise gdb.GdbError(f"the task has no stack: it is {task.body}")
        if task.state == "running":
            raise gdb.GdbError("the task is running: use backtrace in its thread")
        UNWINDER.level = innermost_real_level()
        UNWINDER.registers = task.registers
        hidden = UNWINDER.level + 1
        # A count of frames is for the task's alone.
        counts = [int(it) + hidden for it in options.split() if it.isdigit()]
        words = [it for it in options.split() if not it.isdigit()]
        try:
            gdb.invalidate_cached_frames()
            names = first_frames(task.coro)
            counts += [max(names) + 1] if names else []
            words += [str(min(counts))] if counts else []
            frames = gdb.execute(" ".join(["backtrace", *words]), to_string=True)
        finally:
            UNWINDER.registers = 0
            gdb.invalidate_cached_frames()
        for frame in re.split(r"^#(?=\d)", frames, flags=re.MULTILINE)[1:]:
            level, rest = frame.split(maxsplit=1)
            if int(level) in names:
                rest = f"{names[int(level)]} ()\n"
            if int(level) >= hidden:
                print(f"#{int(level) - hidden:<2} {rest}", end="")


UNWINDER = ParkedTaskUnwinder()
gdb.unwinder.register_unwinder(None, UNWINDER, replace=True)
ListTasks("cw-tasks", gdb.COMMAND_STATUS)
ShowStack("cw-backtrace", gdb.COMMAND_STACK)
