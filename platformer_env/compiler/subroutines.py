"""Compiles a call graph of functions as one LLVM module.

Numba optimizes each function again together with all its callees, which takes several times as
long for a deep call graph.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, cast

import numba
from numba.core import compiler
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from platformer_env.compiler.backends.llvm_pointers import allocate_on_stack
from platformer_env.compiler.jit import IS_JIT_ENABLED


def jit_subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` for calls from other subroutines or their root `jit` function only."""
    if not IS_JIT_ENABLED:
        return function

    def define_call(typing_context: Any, *argument_types: Any) -> Any:
        compiled = _compile_subroutine(function, argument_types)
        return compiled.signature, functools.partial(_emit_call, compiled)

    signature = inspect.signature(function)
    context_parameter = inspect.Parameter("typing_context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    parameters = [context_parameter, *signature.parameters.values()]
    vars(define_call)["__signature__"] = signature.replace(parameters=parameters)
    return cast(Function, intrinsic(functools.wraps(function)(define_call)))


def make_dispatcher(*subroutines: Callable[[Any], Any]) -> Callable[[int, Any], Any]:
    """Return a subroutine `(index, argument)` that calls `subroutines[index](argument)`."""
    if not IS_JIT_ENABLED:
        return lambda index, argument: subroutines[index](argument)

    def define_dispatch(typing_context: Any, index_type: Any, argument_type: Any) -> Any:
        callees = [
            _compile_subroutine(inspect.unwrap(subroutine), (argument_type,))
            for subroutine in subroutines
        ]
        callee_signature = callees[0].signature

        def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            index, argument = arguments
            result_type = context.get_value_type(callee_signature.return_type)
            result = allocate_on_stack(builder, result_type)
            for callee_index, callee in enumerate(callees):
                with builder.if_then(builder.icmp_signed("==", index, index.type(callee_index))):
                    value = _emit_call(callee, context, builder, callee_signature, [argument])
                    builder.store(value, result)
            return builder.load(result, typ=result_type)

        return callee_signature.return_type(numba.int64, argument_type), emit_code

    return cast(Callable[[int, Any], Any], intrinsic(define_dispatch))


@functools.cache
def _get_library() -> Any:
    return cpu_target.target_context.codegen().create_library("subroutines")


@functools.cache
def _compile_subroutine(function: Callable[..., Any], argument_types: tuple[Any, ...]) -> Any:
    flags: Any = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.nrt = True
    flags.error_model = "numpy"
    contexts = cpu_target.typing_context, cpu_target.target_context
    library = _get_library()
    return compiler.compile_extra(*contexts, function, argument_types, None, flags, {}, library)


def _emit_call(compiled: Any, context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    if context.active_code_library is not _get_library():
        context.add_linking_libs([_get_library()])
    return context.call_internal(builder, compiled.fndesc, signature, arguments)
