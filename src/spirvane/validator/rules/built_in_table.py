"""Vulkan's built-in variables: the type of each, and the stages and storage classes that it can have."""

from __future__ import annotations

from typing import Final, final

from spirvane.grammar import kind
from spirvane.grammar.enums import ExecutionModel, StorageClass
from spirvane.grammar.lookup import enumeration

_STAGES: Final[dict[str, tuple[int, ...]]] = {
    "vertex": (ExecutionModel.VERTEX,),
    "control": (ExecutionModel.TESSELLATION_CONTROL,),
    "evaluation": (ExecutionModel.TESSELLATION_EVALUATION,),
    "geometry": (ExecutionModel.GEOMETRY,),
    "fragment": (ExecutionModel.FRAGMENT,),
    "compute": (ExecutionModel.GL_COMPUTE,),
    "task": (ExecutionModel.TASK_EXT, ExecutionModel.TASK_NV),
    "mesh": (ExecutionModel.MESH_EXT, ExecutionModel.MESH_NV),
    "meshEXT": (ExecutionModel.MESH_EXT,),
    "generation": (ExecutionModel.RAY_GENERATION_KHR,),
    "intersection": (ExecutionModel.INTERSECTION_KHR,),
    "hit": (ExecutionModel.ANY_HIT_KHR, ExecutionModel.CLOSEST_HIT_KHR),
    "miss": (ExecutionModel.MISS_KHR,),
    "callable": (ExecutionModel.CALLABLE_KHR,),
}
_CLASSES: Final[dict[str, tuple[int, ...]]] = {
    "in": (StorageClass.INPUT,),
    "out": (StorageClass.OUTPUT,),
    "inout": (StorageClass.INPUT, StorageClass.OUTPUT),
    "heap": (StorageClass.UNIFORM_CONSTANT,),
}

# A row is a name and its rules. Each rule ends in the number of its Vulkan rule id, or in 0 if it has no id of its own.
#   only STAGES             The stages that may use it.
#   in, out, inout, heap    Its storage class, in the stages that follow or else in all.
#   needs MODE              An execution mode that its users must have.
#   patch, whole            It must be decorated Patch; it cannot be a member of a struct.
#   is TYPE                 Its type. `int` is a 32-bit integer of either sign, and `[]` makes an array.
# These give the type only where the built-in is used, since it depends on the stage:
#   per-vertex TYPE         A variable may be an array of the type, but not in Vertex or Fragment.
#   maybe-array TYPE        Outside MeshEXT, a variable may be an array of the type.
#   plain TYPE              Outside MeshEXT, it is just the type.
# These hold in MeshEXT:
#   per-primitive TYPE      It is an array of the type, or a member of a block.
#   primitives              That array is as long as OutputPrimitivesEXT. A second number is for the block.
#   flagged, unique         It must be decorated PerPrimitiveEXT; an entry point has only one.
_TABLE: Final = """
BaryCoordKHR: only fragment 4154; in 4155; is vec3<f32> 4156
BaryCoordNoPerspKHR: only fragment 4160; in 4161; is vec3<f32> 4162
BaseInstance: only vertex 4181; in 4182; is int 4183
BaseVertex: only vertex 4184; in 4185; is int 4186
ClipDistance: only vertex control evaluation geometry fragment mesh 4187; out vertex mesh 4188; in fragment 4189;
    inout 4190; per-vertex f32[] 4191
CullDistance: only vertex control evaluation geometry fragment mesh 4196; out vertex mesh 4197; in fragment 4198;
    inout 4199; per-vertex f32[] 4200
CullMaskKHR: only intersection hit miss 6735; in 6736; is int 6737
CullPrimitiveEXT: only meshEXT 7034; out 7035; per-primitive bool 7036; flagged 7038;
    primitives 10589 10590; unique 10591
DeviceIndex: in 4205; is int 4206
DrawIndex: only vertex task mesh 4207; in 4208; is int 4209
FragCoord: only fragment 4210; in 4211; is vec4<f32> 4212
FragDepth: only fragment 4213; out 4214; is f32 4215; needs DepthReplacing 4216
FragInvocationCountEXT: only fragment 4217; in 4218; is int 4219
FragSizeEXT: only fragment 4220; in 4221; is vec2<int> 4222
FragStencilRefEXT: only fragment 4223; out 4224; is integer 4225
FrontFacing: only fragment 4229; in 4230; is bool 4231
FullyCoveredEXT: only fragment 4232; in 4233; is bool 4234
GlobalInvocationId: only compute task mesh 4236; in 4237; is vec3<int> 4238
HelperInvocation: only fragment 4239; in 4240; is bool 4241
HitKindKHR: only hit 4242; in 4243; is int 4244
HitTNV: only hit 4245; in 4246; is f32 4247
HitTriangleVertexPositionsKHR: only hit 8747; in 8748; is vec3<f32>[3] 8749
IncomingRayFlagsKHR: only intersection hit miss 4248; in 4249; is int 4250
InstanceCustomIndexKHR: only intersection hit 4251; in 4252; is int 4253
InstanceId: only intersection hit 4254; in 4255; is int 4256
InstanceIndex: only vertex 4263; in 4264; is int 4265
InvocationId: only control geometry 4257; in 4258; is int 4259
LaunchIdKHR: only generation intersection hit miss callable 4266; in 4267; is vec3<int> 4268
LaunchSizeKHR: only generation intersection hit miss callable 4269; in 4270; is vec3<int> 4271
Layer: only vertex evaluation geometry fragment mesh 4272; out vertex evaluation geometry mesh 4274; in fragment 4275;
    inout 0; maybe-array int 4276; per-primitive int 10592; flagged 7039; primitives 10593 10594
LocalInvocationId: only compute task mesh 4281; in 4282; is vec3<int> 4283
LocalInvocationIndex: only compute task mesh 4284; in 4285; is int 4286
NumSubgroups: only compute task mesh 4293; in 4294; is int 4295; whole 0
NumWorkgroups: only compute task mesh 4296; in 4297; is vec3<int> 4298
ObjectRayDirectionKHR: only intersection hit 4299; in 4300; is vec3<f32> 4301
ObjectRayOriginKHR: only intersection hit 4302; in 4303; is vec3<f32> 4304
ObjectToWorldKHR: only intersection hit 4305; in 4306; is mat4x3<f32> 4307
PatchVertices: only control evaluation 4308; in 4309; is int 4310
PointCoord: only fragment 4311; in 4312; is vec2<f32> 4313
PointSize: only vertex control evaluation geometry mesh 4314; out vertex 4315; inout 4316; per-vertex f32 4317
Position: only vertex control evaluation geometry mesh 4318; out vertex mesh 4319; inout 4320;
    per-vertex vec4<f32> 4321
PrimitiveId: only control evaluation geometry fragment mesh intersection hit 4330; inout 0;
    in control evaluation fragment intersection hit 4334; maybe-array int 4337; per-primitive int 10595; flagged 7040;
    primitives 10596 10597
PrimitiveLineIndicesEXT: only meshEXT 7047; needs OutputLinesEXT 7048; out 7049; is vec2<int>[] 7050; primitives 7052
PrimitivePointIndicesEXT: only meshEXT 7041; needs OutputPoints 7042; out 7043; is int[] 7044; primitives 7046
PrimitiveShadingRateKHR: only vertex geometry mesh 4484; out 4485; plain int 4486; per-primitive int 10598;
    flagged 7059; primitives 10599 10600
PrimitiveTriangleIndicesEXT: only meshEXT 7053; needs OutputTrianglesEXT 7054; out 7055; is vec3<int>[] 7056;
    primitives 7058
RayGeometryIndexKHR: only intersection hit 4345; in 4346; is int 4347
RayTmaxKHR: only intersection hit miss 4348; in 4349; is f32 4350
RayTminKHR: only intersection hit miss 4351; in 4352; is f32 4353
ResourceHeapEXT: heap 11241; whole 0
SampleId: only fragment 4354; in 4355; is int 4356
SampleMask: only fragment 4357; inout 4358; is int[] 4359
SamplePosition: only fragment 4360; in 4361; is vec2<f32> 4362
SamplerHeapEXT: heap 11239; whole 0
ShadingRateKHR: only fragment 4490; in 4491; is int 4492
TileOffsetQCOM: only fragment compute 10626; in 10627; is vec2<u32> 10628
TileDimensionQCOM: only fragment compute 10629; in 10630; is vec3<u32> 10631
TileApronSizeQCOM: only fragment compute 10632; in 10633; is vec2<u32> 10634
SMCountNV: in 4363; is int 4364
SMIDNV: in 4365; is int 4366
SubgroupEqMask: in 4370; is vec4<int> 4371; whole 0
SubgroupGeMask: in 4372; is vec4<int> 4373; whole 0
SubgroupGtMask: in 4374; is vec4<int> 4375; whole 0
SubgroupId: only compute task mesh 4367; in 4368; is int 4369; whole 0
SubgroupLeMask: in 4376; is vec4<int> 4377; whole 0
SubgroupLocalInvocationId: in 4380; is int 4381; whole 0
SubgroupLtMask: in 4378; is vec4<int> 4379; whole 0
SubgroupSize: in 4382; is int 4383; whole 0
TessCoord: only evaluation 4387; in 4388; is vec3<f32> 4389
TessLevelInner: only control evaluation 4394; out control 4395; in evaluation 4396; inout 0; is f32[2] 4397; patch 0
TessLevelOuter: only control evaluation 4390; out control 4391; in evaluation 4392; inout 0; is f32[4] 4393; patch 0
VertexIndex: only vertex 4398; in 4399; is int 4400
ViewIndex: only vertex control evaluation geometry fragment task mesh generation intersection hit miss callable 4401;
    in 4402; is int 4403
ViewportIndex: only vertex evaluation geometry fragment mesh 4404; out vertex evaluation geometry mesh 4406;
    in fragment 4407; inout 0; maybe-array int 4408; per-primitive int 10601; flagged 7060; primitives 10602 10603
WarpIDNV: in 4420; is int 4421
WarpsPerSMNV: in 4418; is int 4419
WorkgroupId: only compute task mesh 4422; in 4423; is vec3<int> 4424
WorkgroupSize: only compute task mesh 4425; is vec3<int> 4427
WorldRayDirectionKHR: only intersection hit miss 4428; in 4429; is vec3<f32> 4430
WorldRayOriginKHR: only intersection hit miss 4431; in 4432; is vec3<f32> 4433
WorldToObjectKHR: only intersection hit 4434; in 4435; is mat4x3<f32> 4436
CoreCountARM: in 7595; is int 7596
CoreIDARM: in 7599; is int 7600
CoreMaxIDARM: in 7597; is int 7598
WarpIDARM: in 7603; is int 7604
WarpMaxIDARM: in 7601; is int 7602
"""


@final
class Clause:
    """One rule of a row."""

    def __init__(self, built_in: str, text: str) -> None:
        self.verb, *words = text.split()
        self.words = [word for word in words if not word.isdecimal()]
        self.vuids = [_vuid(built_in, int(word)) for word in words if word.isdecimal()]
        self.models = tuple(model for word in self.words for model in _STAGES.get(word, ()))
        self.classes = _CLASSES.get(self.verb, ())


def _vuid(built_in: str, number: int) -> str:
    return f"VUID-{built_in}-{built_in}-{number:05}" if number else ""


_ROWS: Final = dict(row.split(": ") for row in _TABLE.replace("\n    ", " ").strip().split("\n"))
_CLAUSES: Final[dict[int, list[Clause]]] = {}


def clauses(built_in: int) -> list[Clause]:
    """Decoded the first time that they are asked for."""
    if built_in not in _CLAUSES:
        name = enumeration(kind.BUILT_IN).spell(built_in)
        _CLAUSES[built_in] = [Clause(name, text) for text in _ROWS[name].split(";")] if name in _ROWS else []
    return _CLAUSES[built_in]
