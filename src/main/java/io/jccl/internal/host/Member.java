package io.jccl.internal.host;

/**
 * What the host back end knows of a rank.
 *
 * @param machine equal for ranks that can map each other's arenas
 */
public record Member(int machine, SharedFile arena) {}
