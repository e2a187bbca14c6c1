#version 450
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_EXT_shader_16bit_storage : require

layout(binding = 0) uniform sampler2D maps[];
layout(binding = 1) uniform Lights { mat4 view; vec4 place[4]; f16vec4 tint; } lights;
layout(location = 0) in vec3 normal;
layout(location = 1) in mediump vec2 uv;
layout(location = 2) flat in int material;
layout(location = 0) out vec4 colour;

void main() {
    mediump vec2 scaled = uv * 2.0 + 0.0;
    vec4 base = texture(maps[nonuniformEXT(material * 1)], scaled) * vec4(lights.tint);
    float slope = fwidth(scaled.x), sum = 0.0;
    if (base.a < 0.1) discard;
    for (int index = 0; index < 4; index++) {
        vec3 light = normalize((lights.view * lights.place[index]).xyz);
        sum += clamp(dot(normalize(normal), light), 0.0, 1.0);
        sum += pow(max(dot(reflect(-light, normalize(normal)), light), 0.0), 2.0);
        if (sum > 2.0) sum -= slope + subgroupAdd(sum) + subgroupAdd(sum);
    }
    colour = vec4(base.rgb * sum, 1.0);
}
