"""Target environments: a client API and the newest SPIR-V version that it takes."""

from typing import Final, final

from spirvane.errors import UsageError

# Versions as a module's header writes them.
SPIRV_1_0: Final = 0x10000
SPIRV_1_1: Final = 0x10100
SPIRV_1_2: Final = 0x10200
SPIRV_1_3: Final = 0x10300
SPIRV_1_4: Final = 0x10400
SPIRV_1_5: Final = 0x10500
SPIRV_1_6: Final = 0x10600

DEFAULT_ENVIRONMENT: Final = "spv1.6"


def parse_version(text: str) -> int:
    major, minor = text.split(".")
    return int(major) << 16 | int(minor) << 8


def format_version(version: int) -> str:
    return f"{version >> 16 & 0xFF}.{version >> 8 & 0xFF}"


@final
class Environment:
    def __init__(self, name: str, spirv_version: int) -> None:
        self.name = name
        self.spirv_version = spirv_version
        self.is_vulkan = name.startswith("vulkan")
        self.is_opencl = name.startswith("opencl")
        self.is_opengl = name.startswith("opengl")
        self.is_embedded = name.endswith("embedded")
        dot = name.index(".")
        self.api_version = (int(name[dot - 1]), int(name[dot + 1]))


_NAMES_BY_VERSION: Final = {
    SPIRV_1_0: "spv1.0 vulkan1.0 opencl1.2 opencl1.2embedded opencl2.0 opencl2.0embedded opencl2.1"
    " opencl2.1embedded opengl4.0 opengl4.1 opengl4.2 opengl4.3 opengl4.5",
    SPIRV_1_1: "spv1.1",
    SPIRV_1_2: "spv1.2 opencl2.2 opencl2.2embedded",
    SPIRV_1_3: "spv1.3 vulkan1.1",
    SPIRV_1_4: "spv1.4 vulkan1.1spv1.4",
    SPIRV_1_5: "spv1.5 vulkan1.2",
    SPIRV_1_6: "spv1.6 vulkan1.3 vulkan1.4",
}
ENVIRONMENTS: Final = {
    name: Environment(name, version) for version, names in _NAMES_BY_VERSION.items() for name in names.split()
}


def find_environment(name: str) -> Environment:
    found = ENVIRONMENTS.get(name)
    if found is None:
        raise UsageError(f"no target environment is called {name!r}; use {', '.join(sorted(ENVIRONMENTS))}")
    return found
