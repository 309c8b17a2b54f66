"""Write src/spirvane/devices/registry.py from the Vulkan registry's vk.xml."""

import argparse
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

OUTPUT = Path(__file__).parent.parent / "src/spirvane/devices/registry.py"
OLDEST = "Vulkan 1.2"  # What it has, no device lacks.
# Those that no capability names, but that other things in a module or a job call for.
FURTHER_STRUCTURES = """
    PortabilitySubsetFeaturesKHR Maintenance4Features Maintenance8FeaturesKHR Maintenance9FeaturesKHR
    ImageRobustnessFeatures ShaderClockFeaturesKHR ShaderTerminateInvocationFeatures
    ZeroInitializeWorkgroupMemoryFeatures ShaderSubgroupUniformControlFlowFeaturesKHR
    ShaderMaximalReconvergenceFeaturesKHR ShaderRelaxedExtendedInstructionFeaturesKHR
    ShaderEarlyAndLateFragmentTestsFeaturesAMD"""
HEADER = '''"""What Vulkan asks of a device for each SPIR-V capability and extension, as of header {version}.

Generated from Khronos's vk.xml by scripts/generate_vulkan_table.py; see NOTICE. Do not edit.
"""
'''
TABLES = {
    "CAPABILITIES": "Any one will do: a version, an extension, a property, or a feature as STRUCTURE.MEMBER.",
    "EXTENSIONS": "Likewise.",
    "STRUCTURES": "Of features, the core ones first: the sType, the version or extension that has it, and the members.",
    "DEPENDENCIES": "The other extensions that a device's extension builds on.",
}


def spelled(name: str) -> str:
    return re.sub(r"VK_(?:\w+_)?VERSION_(\d)_(\d)", r"Vulkan \1.\2", name).removeprefix("VkPhysicalDevice")


def is_given(name: str) -> bool:
    return name.startswith("Vulkan ") and name <= OLDEST


def is_for_vulkan(element: ElementTree.Element, key: str = "api") -> bool:
    return "vulkan" in element.get(key, "vulkan").split(",")


class Registry:
    def __init__(self, path: str) -> None:
        self.root = root = ElementTree.parse(path).getroot()
        self.types = {spelled(each.get("name", "")): each for each in root.iterfind("types/type[@category='struct']")}
        self.extensions = [each for each in root.iterfind("extensions/extension") if is_for_vulkan(each, "supported")]
        self.providers: dict[
            str, str
        ] = {}  # An extension, if there is one: the core versions have their own structure.
        self.numbers: dict[str, int] = {}
        for provider in [*self.extensions, *filter(is_for_vulkan, root.iterfind("feature"))]:
            for each in provider.iterfind("require/type"):
                self.providers.setdefault(spelled(each.attrib["name"]), spelled(provider.attrib["name"]))
            for each in provider.iterfind("require/enum[@extends='VkStructureType']"):
                if "offset" in each.attrib:
                    block = int(each.get("extnumber") or provider.attrib["number"]) - 1
                    self.numbers[each.attrib["name"]] = 1_000_000_000 + 1000 * block + int(each.attrib["offset"])
                elif "value" in each.attrib:
                    self.numbers[each.attrib["name"]] = int(each.attrib["value"])
        for each in root.iterfind("enums[@name='VkStructureType']/enum[@value]"):
            self.numbers[each.attrib["name"]] = int(each.attrib["value"])
        for name, each in self.types.items():
            if (target := spelled(each.get("alias", ""))) and self.providers.get(target, "").startswith("Vulkan"):
                self.providers[target] = self.providers.get(name, self.providers[target])

    def ways(self, section: str) -> dict[str, tuple[str, ...]]:
        table = {}
        for each in self.root.iterfind(f"{section}/*"):
            ways = [way for enable in each if (way := self.way(enable.attrib))]
            table[each.attrib["name"]] = () if any(map(is_given, ways)) else tuple(ways)
        return table

    def way(self, enable: dict[str, str]) -> str:
        """Empty for a structure that the oldest version has taken into its own."""
        if "property" in enable:
            return enable["member"] if enable["value"] == "VK_TRUE" else enable["value"]
        if "struct" not in enable:
            return spelled(enable.get("version") or enable["extension"])
        name = spelled(enable["struct"])
        provider = next((each for each in self.extensions if each.get("name") == self.providers[name]), None)
        if name == "ShaderDrawParametersFeatures" or (
            provider is not None and is_given(spelled(provider.get("promotedto", "")))
        ):
            return ""
        return f"{name}.{enable['feature']}"

    def structure(self, name: str) -> tuple[int, str, str]:
        members = list(self.types[spelled(self.types[name].get("alias", name))].iterfind("member"))
        number = self.numbers[members[0].attrib["values"]] if "values" in members[0].attrib else 0
        names = [each.findtext("name", "") for each in members if each.findtext("type") == "VkBool32"]
        return number, self.providers[name], " ".join(names)

    def dependencies(self) -> dict[str, tuple[str, ...]]:
        wanted = {
            each.attrib["name"]: re.findall(r"\w+", each.get("depends", ""))
            for each in self.extensions
            if each.get("type") == "device" and not is_given(spelled(each.get("promotedto", "")))
        }
        return {name: tuple(sorted(wanted.keys() & others)) for name, others in wanted.items()}


def generate(path: str) -> str:
    registry = Registry(path)
    capabilities, extensions = registry.ways("spirvcapabilities"), registry.ways("spirvextensions")
    ways = {way for table in (capabilities, extensions) for each in table.values() for way in each}
    names = {way.partition(".")[0] for way in ways if "." in way and " " not in way} | {*FURTHER_STRUCTURES.split()}
    structures = {name: registry.structure(name) for name in sorted(names)}
    structures = dict(sorted(structures.items(), key=lambda row: not row[1][1].startswith("Vulkan")))
    every, dependencies = registry.dependencies(), {}
    pending = [*ways, *(provider for _, provider, _ in structures.values())]
    while pending:
        if every.get(name := pending.pop()):
            dependencies[name] = every[name]
            pending += every[name]
    version = re.search(r"VK_HEADER_VERSION</name> (\d+)", Path(path).read_text("utf-8"))
    text = HEADER.format(version=version and version[1])
    tables = (capabilities, extensions, structures, dict(sorted(dependencies.items())))
    for (name, comment), table in zip(TABLES.items(), tables, strict=True):
        row = "int, str, str" if table is structures else "str, ..."
        rows = "".join(f"    {key!r}: {value!r},\n" for key, value in table.items()).replace("'", '"')
        text += f"\n# {comment}\n{name}: dict[str, tuple[{row}]] = {{\n{rows}}}\n"
    return text


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("registry", help="vk.xml")
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the table would change")
    options = parser.parse_args()
    text = generate(options.registry)
    if not options.check:
        OUTPUT.write_text(text, "utf-8", newline="\n")
    elif OUTPUT.read_text("utf-8") != text:
        print(f"{OUTPUT} does not match {options.registry}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
