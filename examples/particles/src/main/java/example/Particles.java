package example;

import io.jccl.Communicator;
import io.jccl.DeviceBuffer;
import io.jccl.Jccl;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.zip.CRC32;

/**
 * Particles burst from one cell of a ring, and each is dragged toward the mean velocity of the cell that it is in. The ranks
 * share out the cells, so particles migrate between them. The result has the same bits on any number of ranks.
 */
public final class Particles {
    private static final int STEPS = 40;
    private static final double DRAG = 0.02;
    private static final Comparator<Particle> BY_ID = Comparator.comparingInt(Particle::id);

    private Particles() {}

    public static void main(String[] args) {
        int count = args.length > 0 ? Integer.parseInt(args[0]) : 10_000;
        Jccl.run(world -> run(world, count));
    }

    static void run(Communicator world, int count) {
        Migration migration = new Migration(world);
        // Rank 0 owns the first cell, so the others start with nothing.
        List<Particle> mine = world.isMain() ? burst(count) : List.of();
        for (int step = 0; step < STEPS; step++) {
            mine = migration.exchange(advance(mine), step);
        }

        List<Particle> all = gather(world, mine);
        if (world.isMain()) {
            CRC32 checksum = new CRC32();
            checksum.update(Particle.encode(all));
            System.out.printf(
                    Locale.ROOT,
                    "%d ranks on %s: %d particles, checksum %08x%n",
                    world.size(),
                    world.backend(),
                    all.size(),
                    checksum.getValue());
        }
    }

    /** Particles in the first cell, with speeds of up to 3 cells a step in either direction. */
    private static List<Particle> burst(int count) {
        Random random = new Random(1);
        List<Particle> particles = new ArrayList<>();
        for (int id = 0; id < count; id++) {
            particles.add(new Particle(id, random.nextDouble(), 6 * random.nextDouble() - 3));
        }
        return particles;
    }

    /** Moves this rank's particles by one step. It needs no other rank, because a cell has only one owner. */
    private static List<Particle> advance(List<Particle> particles) {
        // A floating-point sum depends on its order, and particles arrive in any order.
        List<Particle> sorted = particles.stream().sorted(BY_ID).toList();
        double[] sums = new double[Particle.CELLS];
        int[] counts = new int[Particle.CELLS];
        for (Particle particle : sorted) {
            sums[particle.cell()] += particle.velocity();
            counts[particle.cell()]++;
        }

        List<Particle> moved = new ArrayList<>();
        for (Particle particle : sorted) {
            double mean = sums[particle.cell()] / counts[particle.cell()];
            double velocity = particle.velocity() + DRAG * (mean - particle.velocity());
            moved.add(new Particle(particle.id(), particle.position() + velocity, velocity));
        }
        return moved;
    }

    /** Returns every particle on rank 0, ordered by ID, and none on the other ranks. */
    private static List<Particle> gather(Communicator world, List<Particle> mine) {
        byte[] block = Particle.encode(mine);
        long[] lengths = world.allGatherLong(block.length);
        byte[] all =
                new byte[world.isMain() ? Math.toIntExact(Arrays.stream(lengths).sum()) : 0];
        world.gather(DeviceBuffer.wrap(block), world.isMain() ? DeviceBuffer.wrap(all) : null, lengths, 0);
        return Particle.decode(all).stream().sorted(BY_ID).toList();
    }
}
