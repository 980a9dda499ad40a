#version 430 core
// Both passes of GPU culling. The early one looks at every occludee: it lists those in the frustum, and
// draws the ones that were visible last frame. The late one (LATE) tests that list against the
// depth pyramid, draws what the early pass missed, and keeps the tally.
#include "instance.glsl"
#include "pyramid.glsl"

layout(local_size_x = GROUP_SIZE) in;

layout(std430, binding = AT_OCCLUDEES) buffer Occludees { Occludee occludees[]; };
layout(std430, binding = AT_CLUSTERS) readonly buffer Clusters { Cluster clusters[]; };
layout(std430, binding = AT_COMMANDS) buffer Commands { Command commands[]; };
layout(std430, binding = AT_IDS) writeonly buffer Ids { uint ids[]; };
layout(std430, binding = AT_IN_VIEW) buffer InView { uint in_view[]; };  // occludee << FLAG_BITS | flags
layout(std430, binding = AT_TALLY) buffer Totals { Counters tally; };

uniform uint occludee_count;
uniform uint cluster_count;
uniform uint frame;

Box placed(Instance instance, vec3 center, vec3 reach) {
    mat3 axes = transpose(instance.linear);
    mat3 sizes = mat3(abs(axes[0]), abs(axes[1]), abs(axes[2]));
    float span = dot(abs(instance.offset) + sizes * (abs(center) + reach), vec3(1.0));
    // Twice the vertex shader's error, because this shader rounds as well.
    return Box(
        axes * center + instance.offset,
        mat3(axes[0] * reach.x, axes[1] * reach.y, axes[2] * reach.z),
        2.0 * ROUNDING * span);
}

int verdict(Box box) {
    bool outside = false, crossed = false;
    for (int p = 0; p < 6; p++) {
        vec4 plane = parameters.planes[p];
        float middle = dot(plane.xyz, box.center) + plane.w;
        float reach = dot(abs(plane.xyz * box.axes), vec3(1.0)) + box.error;
        outside = outside || middle < -reach;
        crossed = crossed || middle < reach;
    }
    return outside ? OUTSIDE : crossed ? PARTIAL : INSIDE;
}

// A cluster has one slot for each copy of its mesh. Ordinary copies fill the slots from the front and
// mirrored ones, which have commands of their own, from the back, so no draw can be lost.
void draw(Occludee occludee, Instance instance) {
    if (instance.signed_tint > 0.0) {
        ids[commands[occludee.cluster].base + atomicAdd(commands[occludee.cluster].instances, 1u)] = occludee.object;
    } else {
        uint command = cluster_count + occludee.cluster;
        atomicAdd(commands[command].instances, 1u);
        ids[atomicAdd(commands[command].base, 0xFFFFFFFFu) - 1u] = occludee.object;
    }
}

#ifndef LATE

uint job_count() {
    return occludee_count;
}

void work(uint job) {
    Occludee occludee = occludees[job];
    Instance instance = instance_of(occludee.object);
    Box box = placed(instance, clusters[occludee.cluster].center.xyz, clusters[occludee.cluster].reach.xyz);
    if (verdict(box) == OUTSIDE) return;
    bool seen = occludee.seen == frame - 1u;
    if (seen) draw(occludee, instance);
    uint slot = atomicAdd(tally.in_view, 1u);
    in_view[slot] = job << FLAG_BITS | (seen ? IS_DRAWN : 0u);
    uint group = slot / uint(GROUP_SIZE);
    if (slot % uint(GROUP_SIZE) == 0u) atomicMax(tally.groups_x, min(group + 1u, uint(MAX_GROUPS)));
}

#else

layout(std430, binding = AT_MARKS) buffer Marks { uint marks[]; };  // frame << FLAG_BITS | flags

uint job_count() {
    return tally.in_view;
}

// Many occludees can belong to one object. Whichever sets a flag first counts it.
void count(uint object, uint flags) {
    atomicMax(marks[object], frame << FLAG_BITS);
    uint first = flags & ~atomicOr(marks[object], flags);
    if ((first & IS_IN_VIEW) != 0u) atomicAdd(tally.objects_in_view, 1u);
    if ((first & IS_DRAWN) != 0u) {
        atomicAdd(tally.objects_drawn, 1u);
        if ((flags & IS_PARTIAL) != 0u) atomicAdd(tally.objects_partial, 1u);
    }
}

void work(uint job) {
    uint index = in_view[job] >> FLAG_BITS;
    uint flags = (in_view[job] & IS_DRAWN) | IS_IN_VIEW;
    Occludee occludee = occludees[index];
    Cluster cluster = clusters[occludee.cluster];
    Instance instance = instance_of(occludee.object);
    if (is_visible(placed(instance, cluster.center.xyz, cluster.reach.xyz))) {
        occludees[index].seen = frame;
        if ((flags & IS_DRAWN) == 0u) draw(occludee, instance);
        flags |= IS_DRAWN;
    }
    if (verdict(placed(instance, cluster.mesh_center.xyz, cluster.mesh_reach.xyz)) != INSIDE)
        flags |= IS_PARTIAL;
    in_view[job] = index << FLAG_BITS | flags;
    if (cluster.mesh_center.w > 0.0) count(occludee.object, flags);
    if ((flags & IS_DRAWN) != 0u) {
        uint triangles = commands[occludee.cluster].count / 3u;
        if (atomicAdd(tally.triangles_low, triangles) > ~triangles) atomicAdd(tally.triangles_high, 1u);
    }
}

#endif

// A dispatch has at most MAX_GROUPS groups, so an invocation may have several jobs.
void main() {
    uint stride = gl_NumWorkGroups.x * uint(GROUP_SIZE);
    for (uint job = gl_GlobalInvocationID.x; job < job_count(); job += stride) work(job);
}
