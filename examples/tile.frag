#version 450
// Compiled with: glslangValidator -V tile.frag -o tile.spv

layout(location = 0) flat in uint tile;
layout(location = 1) in float light;
layout(location = 0) out uint row;
layout(location = 1) out float shade;

void main() {
    uint width = 16u;
    float gain = 1.0;
    row = tile / width;
    shade = min(max(light * gain, 0.0), 1.0);
}
