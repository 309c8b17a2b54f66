"""The flag of every pass. A pass's file is imported when its flag is first used.

A pass is a function that takes a valid module, leaves it valid, and returns whether it changed it:

    def name(module, [functions,] [options,] [value]) -> bool

It gets `functions` if its row has a scope, `options` with `options=True`, and `value` with a `Value`.
"""

from __future__ import annotations

from typing import Final, final

# What a pass works on. One that changes each function on its own is given only those in which it may find something.
WHOLE_MODULE: Final = 0
BODIES: Final = 1
BRANCHING: Final = 2  # The bodies of more than one block.

PASSES: Final[list[Pass]] = []  # In the order of their rows.


@final
class Value:
    """What follows a flag, after `=`. One without a default may also be the next word.

    The parser raises ValueError on bad text.
    """

    def __init__(self, placeholder: str, parser: str, default: object = None) -> None:
        self.placeholder = placeholder
        self.parser = parser
        self.default = default


@final
class Pass:
    """Functions are named as FAMILY.FILE.FUNCTION within passes/. Flags that share a row are synonyms."""

    def __init__(
        self,
        flags: str,
        function: str,
        summary: str,
        *,
        scope: int = WHOLE_MODULE,
        options: bool = False,
        value: Value | None = None,
        keeps_behavior: bool = True,
    ) -> None:
        self.flags = flags.split()
        self.function = function
        self.summary = summary
        self.scope = scope
        self.takes_options = options
        self.value = value
        self.keeps_behavior = keeps_behavior  # False if the same inputs no longer mean the same.
        PASSES.append(self)


# fmt: off
# Calls and control flow
INLINE_ALL: Final = Pass(
    "--inline-entry-points-exhaustive", "control.inline.inline_all",
    "Inline every call that can be inlined")
INLINE_OPAQUE: Final = Pass(
    "--inline-entry-points-opaque", "control.inline.inline_opaque",
    "Inline the functions that take or return images, samplers and the like")
INLINE_WITHIN: Final = Pass(
    "--inline", "control.inline.inline_within",
    "Inline each function whose extra copies come to at most GROWTH instructions (default 50000)",
    value=Value("GROWTH", "options.whole_number", 50000))
MERGE_RETURNS: Final = Pass(
    "--merge-return", "control.merge_returns.merge_returns",
    "Give each function one return, at its end", scope=BRANCHING)
WRAP_KILLS: Final = Pass(
    "--wrap-opkill", "control.wrap_kill.wrap_kills",
    "Move OpKill into a function of its own where it would stop inlining")
UNROLL_LOOPS: Final = Pass(
    "--loop-unroll", "control.unroll.unroll_loops",
    "Fully unroll loops with a known trip count that are marked Unroll, or that get no bigger", scope=BRANCHING)
UNROLL_SHORT_LOOPS: Final = Pass(
    "--loop-unroll-short", "control.unroll.unroll_short_loops",
    "Fully unroll only the loops that get no bigger", scope=BRANCHING)
UNROLL_PARTIALLY: Final = Pass(
    "--loop-unroll-partial", "control.unroll.unroll_partially",
    "Repeat the body of each loop marked Unroll FACTOR times", scope=BRANCHING,
    value=Value("FACTOR", "control.unroll.parse_factor"))
REMOVE_DEAD_BRANCHES: Final = Pass(
    "--eliminate-dead-branches", "control.dead_branches.remove_dead_branches",
    "Fold branches on constants, and remove the blocks and constructs that this leaves idle", scope=BRANCHING)
MERGE_BLOCKS: Final = Pass(
    "--merge-blocks", "control.merge_blocks.merge_blocks",
    "Join each block with its only successor", scope=BRANCHING)
MERGE_EQUAL_CODE: Final = Pass(
    "--merge-equal-code", "control.equal_code.merge_equal_code",
    "Keep one copy of what the arms of a selection start or end with, and of equal cases", scope=BRANCHING)
MERGE_EQUAL_FUNCTIONS: Final = Pass(
    "--merge-equal-functions", "control.equal_code.merge_equal_functions",
    "Keep one of several equal functions, entry points aside")
CLEAN_FLOW: Final = Pass(
    "--cfg-cleanup", "control.merge_blocks.clean_flow",
    "Remove unreachable and empty blocks, and join the rest where possible", scope=BRANCHING)

# Loops
UNSWITCH_LOOPS: Final = Pass(
    "--loop-unswitch", "loops.unswitch.unswitch_loops",
    "Move a branch whose condition never changes out of its loop, with a copy of the loop for each way",
    scope=BRANCHING)
PEEL_LOOPS: Final = Pass(
    "--loop-peeling", "loops.peel.peel_loops",
    "Run the first or last iterations of a loop apart, where that decides a branch or a phi", scope=BRANCHING,
    options=True)
SPLIT_LOOPS: Final = Pass(
    "--loop-fission", "loops.fission.split_loops",
    "Split each innermost loop that needs more than REGISTERS values at once", scope=BRANCHING,
    value=Value("REGISTERS", "options.positive_number"))
FUSE_LOOPS: Final = Pass(
    "--loop-fusion", "loops.fusion.fuse_loops",
    "Join adjacent loops that run equally often, if the result needs at most REGISTERS values at once",
    scope=BRANCHING, value=Value("REGISTERS", "options.positive_number"))
BREAK_INSTEAD: Final = Pass(
    "--workaround-1209", "loops.unreachable.break_instead",
    "Replace OpUnreachable in loops with a break, for drivers that fail on it", scope=BRANCHING)

# Memory
LOCALIZE_PRIVATES: Final = Pass(
    "--private-to-local", "memory.private_to_local.localize_privates",
    "Make Private variables local, where no value lasts from one call to the next")
SPLIT_LOCALS: Final = Pass(
    "--scalar-replacement", "memory.split_locals.split_locals",
    "Split local structs and arrays of up to N members (default 100; 0 for any number)", scope=BODIES,
    value=Value("N", "options.whole_number", 100))
PROMOTE_LOCALS: Final = Pass(
    "--ssa-rewrite --eliminate-local-multi-store --eliminate-local-single-store --convert-local-access-chains",
    "memory.promote.promote_locals",
    "Turn local variables into values and phis, and their access chains into inserts and extracts", scope=BODIES)
SPLIT_AND_PROMOTE: Final = Pass(
    "--promote-locals", "memory.split_locals.split_and_promote",
    "Split the local structs and arrays that gain by it, and then turn locals into values", scope=BODIES)
FORWARD_STORES: Final = Pass(
    "--eliminate-local-single-block --forward-stores", "memory.forward_stores.forward_stores",
    "Reuse stored and loaded values, and remove stores that change nothing or are overwritten", scope=BODIES)
PROMOTE_OUTPUTS: Final = Pass(
    "--promote-outputs", "memory.outputs.promote_outputs",
    "Keep outputs in values, and store each once at the end")
GATHER_ACCESSES: Final = Pass(
    "--gather-accesses", "memory.gather.gather_accesses",
    "Load or store a composite whole where that is shorter than part by part", scope=BODIES)
COPY_MEMORY: Final = Pass(
    "--copy-memory", "memory.gather.copy_memory",
    "Use OpCopyMemory where a value is loaded only to be stored", scope=BODIES)
REMOVE_IDLE_BARRIERS: Final = Pass(
    "--eliminate-idle-barriers", "memory.barriers.remove_idle_barriers",
    "Remove barriers that have no access to shared memory on one side", scope=BODIES)
PROPAGATE_COPIES: Final = Pass(
    "--copy-propagate-arrays", "memory.copy_arrays.propagate_copies",
    "Read from the original where a local array or struct is only a copy of it")
COMBINE_CHAINS: Final = Pass(
    "--combine-access-chains", "memory.chains.combine_chains",
    "Make one access chain of a chain of them", scope=BODIES)
NARROW_LOADS: Final = Pass(
    "--reduce-load-size", "memory.chains.narrow_loads",
    "Load only the members used, where those are less than SHARE of a uniform or input (default 0.9)", scope=BODIES,
    value=Value("SHARE", "memory.chains.parse_share", 0.9))
FIX_STORAGE_CLASSES: Final = Pass(
    "--fix-storage-class", "legalize.storage_classes.fix_storage_classes",
    "Give each pointer the storage class and layout of what it derives from")

# Legalization
RESOLVE_RESOURCES: Final = Pass(
    "--resolve-resources", "legalize.resources.resolve_resources",
    "Use the descriptor itself wherever a copy of a resource is used, with a switch if it may be one of several")
FIX_RESOURCE_OPERANDS: Final = Pass(
    "--fix-resource-operands", "legalize.operands.fix_resource_operands",
    "Load descriptors one at a time, declare what NonUniform indices need, and refuse undefined resources")
FLATTEN_DESCRIPTOR_ARRAYS: Final = Pass(
    "--legalize-multidim-array", "legalize.flatten_arrays.flatten_descriptor_arrays",
    "Give arrays of arrays of descriptors one dimension", keeps_behavior=False)
LEGALIZE_DESCRIPTOR_STRUCTS: Final = Pass(
    "--legalize-descriptor-structs", "interface.split_descriptors.legalize_descriptor_structs",
    "Split structs of descriptors, and arrays of those, unless a binding would then be taken twice", options=True,
    keeps_behavior=False)
FIX_INTERPOLANTS: Final = Pass(
    "--interpolate-fixup", "legalize.interpolation.fix_interpolants",
    "Give interpolation functions a pointer to the input in place of its value")
PLACE_INTERLOCKS: Final = Pass(
    "--place-interlocks", "legalize.interlocks.place_interlocks",
    "Make one critical section of a fragment shader's interlocks, outside all control flow")
FIX_CONSTANT_OFFSETS: Final = Pass(
    "--fix-constant-offsets", "legalize.forms.fix_constant_offsets",
    "Turn the image operand Offset into ConstOffset, or mark the loops that keep it from being constant Unroll")
FIX_EXTENDED_OPCODES: Final = Pass(
    "--fix-opextinst-opcodes", "legalize.forms.fix_extended_opcodes",
    "Use OpExtInstWithForwardRefsKHR for exactly the extended instructions that refer forward")
REMOVE_DONT_INLINE: Final = Pass(
    "--remove-dont-inline", "legalize.calls.remove_dont_inline",
    "Take DontInline off every function")
COPY_ARGUMENTS: Final = Pass(
    "--fix-func-call-param", "legalize.arguments.copy_arguments",
    "Pass a variable, copied in and out, where a call is given a pointer into a local variable")
REPLACE_INVALID_OPCODES: Final = Pass(
    "--replace-invalid-opcode", "legalize.stages.replace_invalid_opcodes",
    "Replace derivatives, implicit levels of detail and barriers in the stages that lack them")
FIX_DESCRIPTOR_INDICES: Final = Pass(
    "--replace-desc-array-access-using-var-index", "legalize.indices.fix_descriptor_indices",
    "Index arrays of descriptors only with constants, with a case for each element")

# Precision
RELAX_FLOATS: Final = Pass(
    "--relax-float-ops", "precision.relax.relax_floats",
    "Decorate every operation on 32-bit floats with RelaxedPrecision", keeps_behavior=False)
CONVERT_TO_HALVES: Final = Pass(
    "--convert-relaxed-to-half", "precision.halves.convert_to_halves",
    "Do RelaxedPrecision arithmetic with 16-bit floats, and remove the decoration", keeps_behavior=False)

# Memory models and extensions
UPGRADE_MEMORY_MODEL: Final = Pass(
    "--upgrade-memory-model", "memory_model.upgrade.upgrade_memory_model",
    "Move from the GLSL450 memory model to Vulkan's", options=True)
SPREAD_VOLATILE: Final = Pass(
    "--spread-volatile-semantics", "memory_model.volatile.spread_volatile",
    "Make volatile the built-in inputs that can change while a shader runs")
REPLACE_AMD_EXTENSIONS: Final = Pass(
    "--amd-ext-to-khr", "extensions.amd.replace_amd_extensions",
    "Replace AMD's ballot, GCN and trinary instructions with core and KHR ones", options=True)
MODIFY_RECONVERGENCE: Final = Pass(
    "--modify-maximal-reconvergence", "extensions.reconvergence.modify_reconvergence",
    "Add or remove the execution mode MaximallyReconvergesKHR on every entry point",
    value=Value("add|remove", "extensions.reconvergence.parse_action"), keeps_behavior=False)
CONVERT_TO_UNTYPED: Final = Pass(
    "--convert-to-untyped", "extensions.untyped.convert_to_untyped",
    "Reach buffers and push constants through untyped pointers")

# Dead code
REMOVE_DEAD_FUNCTIONS: Final = Pass(
    "--eliminate-dead-functions", "module.dead_globals.remove_dead_functions",
    "Remove functions that no entry point or export reaches")
REMOVE_DEAD_CODE: Final = Pass(
    "--eliminate-dead-code", "values.dead_code.remove_dead_code",
    "Remove values, stores, selections and loops that nothing observable depends on")
REMOVE_ALL_THAT_IS_DEAD: Final = Pass(
    "--eliminate-dead-code-aggressive", "values.dead_code.remove_all_that_is_dead",
    "Remove dead code, and then unused functions, variables, constants and types", options=True)
REMOVE_DEAD_GLOBALS: Final = Pass(
    "--eliminate-dead-globals", "module.dead_globals.remove_dead_globals",
    "Remove unused functions, variables, constants and types", options=True)
REMOVE_DEAD_VARIABLES: Final = Pass(
    "--eliminate-dead-variables", "module.dead_globals.remove_dead_variables",
    "Remove unused variables at module scope", options=True)
REMOVE_DEAD_CONSTANTS: Final = Pass(
    "--eliminate-dead-const", "module.dead_globals.remove_dead_constants",
    "Remove unused constants", options=True)
REMOVE_DEAD_MEMBERS: Final = Pass(
    "--eliminate-dead-members", "interface.dead_members.remove_dead_members",
    "Remove the members of structs that nothing reads. The others keep their offsets")

# Values
SIMPLIFY: Final = Pass(
    "--simplify-instructions --eliminate-insert-extract", "simplify.simplifier.simplify",
    "Fold constants, apply algebraic identities, and see through composites, copies and phis", scope=BODIES,
    options=True)
NUMBER_VALUES: Final = Pass(
    "--redundancy-elimination", "values.numbering.number_values",
    "Reuse a value that was already computed on every path here", scope=BODIES)
NUMBER_VALUES_LOCALLY: Final = Pass(
    "--local-redundancy-elimination", "values.numbering.number_values_locally",
    "Reuse a value that was already computed in the same block", scope=BODIES)
PROPAGATE_CONSTANTS: Final = Pass(
    "--ccp", "values.propagation.propagate_constants",
    "Propagate constants through branches and round loops", scope=BODIES)
REMOVE_DEAD_LANES: Final = Pass(
    "--vector-dce --eliminate-dead-inserts", "values.dead_lanes.remove_dead_lanes",
    "Stop filling the parts of vectors and composites that nothing reads", scope=BODIES)
CONVERT_IFS: Final = Pass(
    "--if-conversion", "control.if_conversion.convert_ifs",
    "Replace phis, and branches with arms of up to LENGTH instructions (default 8), with selects", scope=BRANCHING,
    value=Value("LENGTH", "options.whole_number", 8))
FOLD_RANGES: Final = Pass(
    "--fold-ranges", "values.bounds.fold_ranges",
    "Fold the comparisons, masks, clamps and branches that the bounds and known bits of integers decide", scope=BODIES)
REMOVE_SIGN_CASTS: Final = Pass(
    "--eliminate-sign-casts", "simplify.casts.remove_sign_casts",
    "Do without casts between signed and unsigned, where an operation takes or gives either", scope=BODIES)
PACK_VECTORS: Final = Pass(
    "--pack-vectors", "simplify.packing.pack_vectors",
    "Do lanewise work on vectors or on scalars, whichever is shorter", scope=BODIES)
REGROUP_SUMS: Final = Pass(
    "--regroup-sums", "simplify.sums.regroup_sums",
    "Collect the like terms of long sums, and make dot products of them", scope=BODIES, options=True)
FUSE_OPERATIONS: Final = Pass(
    "--fuse-operations", "simplify.fusing.fuse_operations",
    "Make Fma, FMix and InverseSqrt of their parts, where floats may be regrouped", scope=BODIES, options=True)
HOIST_INVARIANTS: Final = Pass(
    "--loop-invariant-code-motion", "values.motion.hoist_invariants",
    "Move what is the same in every iteration out of its loop", scope=BRANCHING)
SINK_CODE: Final = Pass(
    "--code-sink", "values.motion.sink_code",
    "Move computations into the branches that use them", scope=BRANCHING)
REDUCE_STRENGTH: Final = Pass(
    "--strength-reduction", "values.strength.reduce_strength",
    "Multiply and divide by powers of two with shifts and masks", scope=BODIES)

# Specialization constants
SET_DEFAULTS: Final = Pass(
    "--set-spec-const-default-value", "module.specialize.set_defaults",
    "Change the defaults of specialization constants",
    value=Value('"ID:VALUE ..."', "module.specialize.parse_defaults"), keeps_behavior=False)
FREEZE_CONSTANTS: Final = Pass(
    "--freeze-spec-const", "module.specialize.freeze_constants",
    "Make specialization constants ordinary ones, with their default values", options=True)
FOLD_SPECIALIZED: Final = Pass(
    "--fold-spec-const-op-composite", "module.specialize.fold_specialized",
    "Fold the specialization constant operations and composites whose operands are fixed", options=True)

# Interfaces and descriptors
SPLIT_INTERFACE_VARIABLES: Final = Pass(
    "--interface-variable-scalar-replacement", "interface.split_interface.split_interface_variables",
    "Split Input and Output arrays and matrices into scalars and vectors")
REMOVE_UNUSED_INTERFACE_VARIABLES: Final = Pass(
    "--remove-unused-interface-variables", "interface.interfaces.remove_unused_interface_variables",
    "Take the variables that an entry point does not use off its interface", options=True)
REMOVE_DEAD_INPUT_COMPONENTS: Final = Pass(
    "--eliminate-dead-input-components", "interface.interfaces.remove_dead_input_components",
    "Shorten the input arrays of vertex shaders to what is read")
SPLIT_DESCRIPTORS: Final = Pass(
    "--descriptor-scalar-replacement", "interface.split_descriptors.split_descriptors",
    "Split arrays and structs of descriptors into variables with bindings of their own", keeps_behavior=False)
SPLIT_DESCRIPTOR_ARRAYS: Final = Pass(
    "--descriptor-array-scalar-replacement", "interface.split_descriptors.split_descriptor_arrays",
    "Split only arrays of descriptors", keeps_behavior=False)
SPLIT_DESCRIPTOR_STRUCTS: Final = Pass(
    "--descriptor-composite-scalar-replacement", "interface.split_descriptors.split_descriptor_structs",
    "Split only structs of descriptors", keeps_behavior=False)
SPLIT_COMBINED_SAMPLERS: Final = Pass(
    "--split-combined-image-sampler", "interface.split_samplers.split_combined_samplers",
    "Replace each combined image and sampler with an image and a sampler at the same binding", keeps_behavior=False)
JOIN_SAMPLERS: Final = Pass(
    "--convert-to-sampled-image", "interface.join_samplers.join_samplers",
    "Make one combined image and sampler of the image, and any sampler, at each binding",
    value=Value('"SET:BINDING ..."', "interface.join_samplers.parse_bindings"), keeps_behavior=False)
PACK_STRUCT: Final = Pass(
    "--struct-packing", "interface.packing.pack_struct",
    "Lay out the struct called NAME by a rule such as std140, std430, scalar or hlslCbuffer",
    value=Value("NAME:RULE", "interface.packing.parse_request"), keeps_behavior=False)
RESOLVE_BINDING_CONFLICTS: Final = Pass(
    "--resolve-binding-conflicts", "interface.bindings.resolve_binding_conflicts",
    "Move samplers off the bindings of images, and later bindings along", keeps_behavior=False)
SWITCH_DESCRIPTOR_SET: Final = Pass(
    "--switch-descriptorset", "interface.bindings.switch_descriptor_set",
    "Move everything in one descriptor set to another", value=Value("FROM:TO", "interface.bindings.parse_set_pair"),
    keeps_behavior=False)
CLAMP_ACCESSES: Final = Pass(
    "--graphics-robust-access", "memory.robust_access.clamp_accesses",
    "Clamp every index to the bounds of what it indexes")

# The module as a whole
STRIP_DEBUG: Final = Pass(
    "--strip-debug", "module.strip.strip_debug",
    "Remove names, source text, line numbers and debug information")
STRIP_NON_SEMANTIC: Final = Pass(
    "--strip-nonsemantic --strip-reflect", "module.strip.strip_non_semantic",
    "Remove non-semantic instructions and HLSL's reflection decorations")
FLATTEN_DECORATIONS: Final = Pass(
    "--flatten-decorations", "module.decorations.flatten_decorations",
    "Replace decoration groups with plain decorations, as is done before any other pass")
UNIFY_CONSTANTS: Final = Pass(
    "--unify-const", "module.duplicates.unify_constants",
    "Merge equal constants")
REMOVE_DUPLICATES: Final = Pass(
    "--remove-duplicates", "module.duplicates.remove_duplicates",
    "Merge equal types, decorations, capabilities, extensions and imports")
TRIM_CAPABILITIES: Final = Pass(
    "--trim-capabilities", "module.capabilities.trim_capabilities",
    "Remove capabilities and extensions that nothing needs")
COMPACT_IDS: Final = Pass(
    "--compact-ids", "module.ids.compact_ids",
    "Number ids from 1 without gaps")
CANONICALIZE_IDS: Final = Pass(
    "--canonicalize-ids", "module.ids.canonicalize_ids",
    "Number ids by what they stand for, so that a set of modules compresses well")
# fmt: on

PASS_OF_FLAG: Final = {flag: row for row in PASSES for flag in row.flags}
