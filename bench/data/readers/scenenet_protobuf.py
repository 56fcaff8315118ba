"""SceneNet RGB-D's protobuf files, parsed without generated code."""

from pathlib import Path
from typing import Any

from bench.core.errors import BenchError

# The fields that we need, from the toolkit's scenenet.proto: name, number, and scalar or message type. Every message
# field is read as a list.
MESSAGES: dict[str, list[tuple[str, int, type | str]]] = {
    "Instance": [("instance_id", 1, int), ("semantic_wordnet_id", 2, str), ("instance_type", 4, int)],
    "Position": [("x", 1, float), ("y", 2, float), ("z", 3, float)],
    "Pose": [("camera", 1, "Position"), ("lookat", 2, "Position")],
    "View": [("frame_num", 1, int), ("shutter_open", 2, "Pose"), ("shutter_close", 3, "Pose")],
    "Trajectory": [("instances", 2, "Instance"), ("views", 3, "View"), ("render_path", 4, str)],
    "Trajectories": [("trajectories", 1, "Trajectory")],
}


def read_trajectories(path: Path) -> Any:
    from google.protobuf import descriptor_pb2, message, message_factory

    field_type = descriptor_pb2.FieldDescriptorProto
    scalars = {int: field_type.TYPE_INT32, float: field_type.TYPE_FLOAT, str: field_type.TYPE_STRING}
    schema = descriptor_pb2.FileDescriptorProto(name="scenenet.proto")
    for name, fields in MESSAGES.items():
        described = schema.message_type.add(name=name)
        for field_name, number, kind in fields:
            field = described.field.add(name=field_name, number=number)
            if isinstance(kind, str):
                field.type, field.type_name, field.label = field_type.TYPE_MESSAGE, kind, field_type.LABEL_REPEATED
            else:
                field.type = scalars[kind]
    try:
        return message_factory.GetMessages([schema])["Trajectories"].FromString(path.read_bytes()).trajectories
    except message.DecodeError:
        raise BenchError(f"{path} is not a whole SceneNet protobuf file. Download it again.") from None
