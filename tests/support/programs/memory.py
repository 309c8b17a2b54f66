"""Variables and buffers, and random accesses to them.

Each scalar type has a buffer with a row for each invocation. A row starts with the few cells that are read and
written over and over, through any of the variables on that binding. The rest take one result each.
"""

from support.programs.assembly import is_numeric, pointee, width_of
from support.programs.expressions import Expressions

INVOCATIONS = 8
CELLS = 4
ROW = 64
TABLE_BINDING = 9  # Of an array of two buffers of words, which is only read, with an index that is NonUniform.


class Memory(Expressions):
    def __init__(self, rng, scalars):
        super().__init__(rng, scalars)
        self.has_variable_pointers = self.chance(0.25)
        self.buffers = {scalar: self._declare_buffer(scalar, binding) for binding, scalar in enumerate(scalars)}
        self.table = self._declare_table()
        self.invocation = self.declare("%invocation", "Input_u32", "Variable", "Input")
        self.decorate(self.invocation, "BuiltIn LocalInvocationIndex")
        self.privates = [self._declare_private() for _ in range(2)]
        self.variables = []  # Those that the current function can name.
        self.lane = None
        self._results = 0

    def _declare_block(self, name, member):
        self.structs[name] = [member]
        self.decorate(self.type(name), "Block")
        self.decorations.append(f"OpMemberDecorate %{name} 0 Offset 0")

    def _declare_buffer(self, scalar, binding):
        size = width_of(scalar) // 8
        for name, element, count, stride in [
            ("Row", scalar, ROW, size),
            ("Rows", f"Row{scalar}", INVOCATIONS, ROW * size),
        ]:
            self.declarations[f"%{name}{scalar}"] = f"OpTypeArray {self.type(element)} {self.number(count)}"
            self.decorate(f"%{name}{scalar}", f"ArrayStride {stride}")
        self._declare_block(f"Block{scalar}", f"Rows{scalar}")
        names = [f"%{scalar}_buffer", f"%{scalar}_alias"][: self.rng.randint(1, 2)]
        for name in names:
            self.declare(name, f"StorageBuffer_Block{scalar}", "Variable", "StorageBuffer")
            qualifiers = self.rng.choice([[]] * 4 + [["Coherent"], ["Volatile"]]) + ["Aliased"] * (len(names) > 1)
            self.decorate(name, "DescriptorSet 0", f"Binding {binding}", *qualifiers)
        return names

    def _declare_table(self):
        self._declare_block("Table", "Rowu32")
        table = self.declare("%table", "StorageBuffer_a2_Table", "Variable", "StorageBuffer")
        self.decorate(table, "DescriptorSet 0", f"Binding {TABLE_BINDING}", "NonWritable")
        return table

    def _declare_private(self):
        kind = self.any_type()
        variable = self.declare(self.fresh("private"), f"Private_{kind}", "Variable", "Private", self.constant(kind))
        self.decorate(variable, "Aliased")  # It may be passed to a function that also names it.
        return variable

    def open_function(self, parameters, local_types):
        """Write the variables of a first block, and give each a value."""
        self.scope = [each for each in parameters if not each.type.startswith(("Function_", "Private_"))]
        self.variables = self.privates + [each for each in parameters if each not in self.scope]
        unset = []
        for kind in local_types:
            start = [self.constant(kind)] if self.chance(0.4) else []
            self.variables.append(self.emit(f"Function_{kind}", "Variable", "Function", *start))
            unset += self.variables[-1:] * (not start)
        self.lane = self.keep(self.emit("u32", "Load", self.invocation))
        self.variables = [variable for variable in self.variables if variable not in unset]
        for variable in unset:
            self.statement("Store", variable, self.value(pointee(variable.type), 1))
            self.variables.append(variable)

    def _cell(self, scalar, index):
        kind, steps = f"StorageBuffer_{scalar}", [self.rng.choice(self.buffers[scalar]), self.number(0), self.lane]
        if self.chance(0.2):
            steps = [self.emit(f"StorageBuffer_Row{scalar}", "AccessChain", *steps)]
        return self.emit(kind, self.rng.choice(["AccessChain"] * 4 + ["InBoundsAccessChain"]), *steps, index)

    def _buffer_pointer(self, scalar):
        kind = f"StorageBuffer_{scalar}"
        if any(value.type == kind for value in self.scope) and self.chance(0.5):
            pointer = self.pick(kind)
        else:
            pointer = self.keep(self._cell(scalar, self.index(CELLS)))
        if self.has_variable_pointers and self.chance(0.3):
            pointer = self.keep(self.emit(kind, "Select", self.pick("bool"), pointer, self._buffer_pointer(scalar)))
        return pointer

    def pointer(self, kind):
        """To something of this type, if there is anything."""
        places = [
            (variable, path)
            for variable in self.variables
            for part, path in [(pointee(variable.type), []), *self.paths(pointee(variable.type))]
            if part == kind
        ]
        was_reckless, self.is_reckless = self.is_reckless, False
        if kind in self.buffers and (not places or self.chance(0.5)):
            found = self._buffer_pointer(kind)
        else:
            found = self._part_pointer(*self.rng.choice(places)) if places else None
        self.is_reckless = was_reckless
        return found

    def _part_pointer(self, pointer, path):
        storage, kind, indices = pointer.type.split("_")[0], pointee(pointer.type), []
        for at, step in enumerate(path):
            is_fixed = kind in self.structs or self.chance(0.6)
            indices.append(self.number(step) if is_fixed else self.index(len(self.parts(kind))))
            kind = self.parts(kind)[step]
            if at == len(path) - 1 or self.chance(0.3):
                pointer, indices = self.emit(f"{storage}_{kind}", "AccessChain", pointer, *indices), []
        return self.emit(pointer.type, "CopyObject", pointer) if self.chance(0.05) else pointer

    def _access(self):
        return ["Volatile"] * self.chance(0.04)

    def read(self, kind):
        if kind == "u32" and self.chance(0.2):
            return self._read_table()
        if pointer := self.pointer(kind):
            return self.make(kind, "Load", pointer, *self._access())
        if self.parts(kind):
            return self.make(kind, "CompositeConstruct", *[self.value(part, 0) for part in self.parts(kind)])
        if kind == "bool":
            return self.make(kind, "ULessThan", self.read("u32"), self.number(3))
        twins = [scalar for scalar in self.integers if scalar[1:] == kind[1:]]
        return self.make(kind, "Bitcast", self.read(twins[0])) if twins else self.constant(kind)

    def _read_table(self):
        """As a compiler writes `table[nonuniformEXT(i)].words[k]`."""
        index = self.emit("u32", "CopyObject", self.emit("u32", "BitwiseAnd", self.pick("u32"), self.number(1)))
        steps = [self.table, index]
        if self.chance(0.3):
            steps = [self.emit("StorageBuffer_Table", "AccessChain", *steps)]
        pointer = self.emit(
            "StorageBuffer_u32", "AccessChain", *steps, self.number(0), self.number(self.rng.randrange(2))
        )
        pointer = self.emit(pointer.type, "CopyObject", pointer) if self.chance(0.2) else pointer
        for value in (index, pointer):
            self.decorate(value, "NonUniform")
        return self.keep(self.emit("u32", "Load", pointer))

    def write(self):
        kind = self.rng.choice([self.any_type(), pointee(self.rng.choice(self.variables).type)])
        pointer = self.pointer(kind)
        if pointer is None:
            return
        if self.chance(0.1):
            self.statement("CopyMemory", pointer, self.pointer(kind))
        elif pointer.type == "StorageBuffer_u32" and self.chance(0.15):
            opcode, device, relaxed = self.rng.choice(["AtomicIAdd", "AtomicExchange"]), self.number(1), self.number(0)
            self.make(kind, opcode, pointer, device, relaxed, self.value(kind, 0))
        elif kind in self.floats and self.chance(0.15):
            self.make(kind, ".Modf", self.constant(kind) if self.chance(0.5) else self.read(kind), pointer)
        else:
            self.statement("Store", pointer, self.operand(kind, 2), *self._access())

    def exchange(self):
        """Pass values between invocations through shared memory. All of them must come here."""
        kind = self.any_type()
        shared = self.declare(self.fresh("shared"), f"Workgroup_a{INVOCATIONS}_{kind}", "Variable", "Workgroup")
        neighbour = self.emit("u32", "BitwiseXor", self.lane, self.number(1))
        own, other = (self.emit(f"Workgroup_{kind}", "AccessChain", shared, at) for at in (self.lane, neighbour))
        barrier = ["ControlBarrier", self.number(2), self.number(2), self.number(0x108)]
        for _ in range(2):
            self.statement("Store", own, self.operand(kind, 1))
            self.statement(*barrier)
            self.show(self.make(kind, "Load", other))
            self.statement(*barrier)

    def show(self, value):
        """Leave a value, or some of its scalars, in the buffers. Integers add to what was left there before."""
        if self.parts(value.type):
            scalars = [(part, path) for part, path in self.paths(value.type) if not self.parts(part)]
            count = len(scalars) if is_numeric(value.type) and self.chance(0.5) else min(len(scalars), 2)
            for part, path in self.rng.sample(scalars, count):
                self.show(self.emit(part, "CompositeExtract", value, *path))
            return
        if value.type == "bool":
            value = self.emit("u32", "Select", value, self.number(5), self.number(9))
        kind = value.type
        if kind not in self.buffers:
            return
        self._results += 1
        pointer = self._cell(kind, self.number(CELLS + self._results % (ROW - CELLS)))
        if kind[0] != "f" and self.chance(0.3):
            earlier = self.emit(kind, "IMul", self.emit(kind, "Load", pointer), self.number(3, kind))
            value = self.emit(kind, "IAdd", earlier, value)
        self.statement("Store", pointer, value)
