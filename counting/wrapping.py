"""Turns a context manager into a decorator that also suits generators and coroutines."""

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

from flopcal.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])
Context = Callable[[], AbstractContextManager[Any]]


def wrap(function: Function, context: Context) -> Function:
    """Run the function's body inside a new `context()`. A generator leaves it at each yield."""
    if not callable(function):
        raise InputError(f"only a function can be decorated, not {function!r}")

    def plain(*args: Any, **kwargs: Any) -> Any:
        with context():
            return function(*args, **kwargs)

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        with context():
            return await function(*args, **kwargs)

    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        return (yield from _resumed_inside(function(*args, **kwargs), context))

    wrapper: Callable[..., Any] = plain
    if inspect.iscoroutinefunction(function):
        wrapper = coroutine
    elif inspect.isgeneratorfunction(function):
        wrapper = generator
    elif inspect.isasyncgenfunction(function):
        wrapper = _async_generator(function, context)
    return cast(Function, functools.wraps(function)(wrapper))


def _resumed_inside(body: Generator[Any, Any, Any], context: Context) -> Generator[Any, Any, Any]:
    resume: Callable[[Any], Any] = body.send
    sent: Any = None
    while True:
        try:
            with context():
                item = resume(sent)
        except StopIteration as end:
            return end.value
        try:
            resume, sent = body.send, (yield item)
        except BaseException as error:  # GeneratorExit too, so that the body's clean-up runs inside
            resume, sent = body.throw, error


def _async_generator(function: Callable[..., Any], context: Context) -> Callable[..., Any]:
    async def generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        body = function(*args, **kwargs)
        resume, sent = body.asend, None
        while True:
            try:
                with context():
                    item = await resume(sent)
            except StopAsyncIteration:
                return
            try:
                resume, sent = body.asend, (yield item)
            except BaseException as error:
                resume, sent = body.athrow, error

    return generator
