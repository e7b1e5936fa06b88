//! Opening a table's Parquet file, so that all that is read from it is verified.
//!
//! The manifest has the checksum of the file's footer, and the footer has those of the rest. A file of format version 1
//! has only one checksum, so it is read whole when it is first opened, and the others are computed on the way.

use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use twox_hash::XxHash3_64;

use crate::catalog::{DataFile, StoredFile, Table, stored_files};
use crate::common::{Error, ErrorKind, Result, without_panic};
use crate::io::VerifiedFile;
use crate::parquet::{Content, Footer, ParquetFile, join_footers};
use crate::storage::log::Store;

pub(super) fn open_data_file(store: &Store, data: &Arc<DataFile>, table: &Table) -> Result<ParquetFile> {
    let opened = data.parquet_files().map(|file| open(store, file, table));
    let (files, mut footers): (Vec<_>, Vec<_>) = opened.collect::<Result<_>>()?;
    let (content, mut footer) = (Content::new(files), footers.remove(0));
    if !data.loans.is_empty() {
        footer = store.footers.get_or_load(&format!("{} with its loans", data.file.name), || {
            let lenders: Vec<_> = data.loans.iter().zip(footers.into_iter().map(|it| it.metadata)).collect();
            let joined = without_panic(|| join_footers(&footer.metadata, &lenders));
            Ok(Footer { metadata: joined.map_err(|cause| content.damaged(cause))?, ..footer })
        })?;
    }
    let columns = table.columns.iter().map(|column| &*column.stored_as);
    Ok(ParquetFile::new(data.clone(), content, footer.metadata, columns))
}

fn open(store: &Store, file: &StoredFile, table: &Table) -> Result<((VerifiedFile, PathBuf), Footer)> {
    let explain = |error| match store.latest() {
        Ok(latest)
            if latest.erasures.before.contains_key(&table.id)
                && !stored_files(&latest.catalog).contains_key(&*file.name) =>
        {
            Error::new(
                ErrorKind::Conflict,
                format!("ERASE has given up this version of table {}; try again", table.name),
            )
        }
        _ => error,
    };
    let opened = store.folder.open(file).map_err(explain)?;
    let footer = store.footers.get_or_load(&file.name, || read_footer(store, file))?;
    Ok(((VerifiedFile::new(opened, footer.checksums.clone()), store.folder.data_path(file)), footer))
}

fn read_footer(store: &Store, file: &StoredFile) -> Result<Footer> {
    let opened = store.folder.open(file)?;
    let path = store.folder.data_path(file);
    let Some(place) = file.footer else {
        let checksums = store.folder.verify(file)?;
        let content = Content::new(vec![(VerifiedFile::new(opened, checksums.clone()), path)]);
        return Footer::parse_with(&content, checksums).map_err(|cause| content.damaged(cause));
    };
    let mut content = vec![0; file.bytes.saturating_sub(place.start) as usize];
    opened.read_exact_at(place.start, &mut content).map_err(|cause| Error::io("read", &path, cause))?;
    if XxHash3_64::oneshot(&content) != place.checksum {
        return Err(Error::altered(&path));
    }
    Footer::parse(&Bytes::from(content), place.start).map_err(|cause| Error::damaged(&path, cause))
}
