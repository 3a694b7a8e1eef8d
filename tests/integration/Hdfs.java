import java.io.File;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/** Runs Hadoop's minicluster, which binds to loopback, until standard input closes. It prints its URI. */
public class Hdfs {
    public static void main(String[] args) throws Exception {
        try (MiniDFSCluster cluster = new MiniDFSCluster.Builder(new Configuration(), new File(args[0])).build()) {
            cluster.waitActive();
            System.out.println("hdfs://127.0.0.1:" + cluster.getNameNodePort());
            System.in.read();
        }
        System.exit(0);
    }
}
