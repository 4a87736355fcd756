//! A PE file whose last section can grow.

use anyhow::{Context, Result, ensure};
use dotnetdll::binary::cli::{self, RVASize};
use object::read::pe::{ImageNtHeaders, ImageOptionalHeader, PeFile};
use object::{FileKind, LittleEndian as LE, pe};
use scroll::{Pread, Pwrite};

// The offsets of fields in the optional header, which are the same for 32 and 64 bits.
const ENTRY_POINT: usize = 16;
const SIZE_OF_IMAGE: usize = 56;
const CHECKSUM: usize = 64;

pub(super) struct Pe {
    /// It ends where the last section does.
    bytes: Vec<u8>,
    /// Never empty.
    sections: Vec<pe::ImageSectionHeader>,
    section_alignment: u32,
    file_alignment: u32,
    cli_header: u32,
    // Offsets in the file.
    file_header: usize,
    optional_header: usize,
    directories: usize,
    section_table: usize,
}

impl Pe {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        match FileKind::parse(bytes)? {
            FileKind::Pe32 => Self::read_as::<pe::ImageNtHeaders32>(bytes),
            _ => Self::read_as::<pe::ImageNtHeaders64>(bytes),
        }
    }

    fn read_as<Headers: ImageNtHeaders>(bytes: &[u8]) -> Result<Self> {
        let file = PeFile::<Headers>::parse(bytes)?;
        let (start, headers) = (file.dos_header().nt_headers_offset() as usize, file.nt_headers());
        let optional_header = start + size_of::<Headers>() - size_of::<Headers::ImageOptionalHeader>();
        let (section_alignment, file_alignment) =
            (headers.optional_header().section_alignment(), headers.optional_header().file_alignment());
        ensure!(section_alignment.is_power_of_two() && file_alignment.is_power_of_two(), "its alignment is not valid");

        let sections: Vec<_> = file.section_table().iter().copied().collect();
        let last = sections.last().context("it has no sections")?;
        let (start_of_last, size) = (last.pointer_to_raw_data.get(LE) as usize, last.size_of_raw_data.get(LE));
        ensure!(
            sections.iter().all(|it| it.pointer_to_raw_data.get(LE) as usize <= start_of_last)
                && last.virtual_size.get(LE) <= size
                && last.characteristics.get(LE) & pe::IMAGE_SCN_MEM_WRITE == 0,
            "its last section cannot take metadata"
        );
        Ok(Self {
            // Only a signature can follow, and it would no longer be valid.
            bytes: bytes.get(..start_of_last + size as usize).context("it is cut short")?.into(),
            sections,
            section_alignment,
            file_alignment,
            cli_header: file
                .data_directory(pe::IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR)
                .context("it has no IL")?
                .address_range()
                .0,
            file_header: start + size_of::<u32>(),
            optional_header,
            directories: start + size_of::<Headers>(),
            section_table: optional_header + usize::from(headers.file_header().size_of_optional_header.get(LE)),
        })
    }

    pub fn clear_time_stamp(&mut self) {
        let position = self.file_header + std::mem::offset_of!(pe::ImageFileHeader, time_date_stamp);
        self.bytes[position..][..size_of::<u32>()].fill(0);
    }

    /// The file from an address on.
    pub fn at(&self, rva: u32) -> Result<&[u8]> {
        self.bytes.get(self.offset_of(rva)?..).context("an address lies outside the file")
    }

    fn offset_of(&self, rva: u32) -> Result<usize> {
        let found = self.sections.iter().find_map(|section| section.pe_file_range_at(rva));
        Ok(found.context("an address lies outside every section")?.0 as usize)
    }

    /// Gives the address of the new bytes.
    pub fn append(&mut self, bytes: &[u8]) -> u32 {
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        let rva = self.last_section().virtual_address.get(LE) + self.size_of_last_section();
        self.bytes.extend(bytes);
        rva
    }

    fn last_section(&self) -> pe::ImageSectionHeader {
        self.sections[self.sections.len() - 1]
    }

    fn size_of_last_section(&self) -> u32 {
        self.bytes.len() as u32 - self.last_section().pointer_to_raw_data.get(LE)
    }

    /// The whole file, with this metadata in place of the old.
    pub fn finish(mut self, metadata: &[u8]) -> Result<Vec<u8>> {
        const STRONG_NAME_SIGNED: u32 = pe::COMIMAGE_FLAGS_STRONGNAMESIGNED;
        let position = self.offset_of(self.cli_header)?;
        let mut header: cli::Header = self.bytes.pread_with(position, scroll::LE)?;
        header.metadata = RVASize { rva: self.append(metadata), size: metadata.len() as u32 };
        header.flags &= !STRONG_NAME_SIGNED;
        if header.managed_native_header.size != 0 {
            self.drop_precompiled_code(&mut header)?;
        }
        self.bytes.pwrite_with(header, position, scroll::LE)?;
        self.clear_directory(pe::IMAGE_DIRECTORY_ENTRY_SECURITY)?;
        self.bytes.pwrite_with(0u32, self.optional_header + CHECKSUM, scroll::LE)?;

        let (mut last, size) = (self.last_section(), self.size_of_last_section());
        let padded = size.next_multiple_of(self.file_alignment);
        self.bytes.resize((last.pointer_to_raw_data.get(LE) + padded) as usize, 0);
        last.virtual_size.set(LE, size);
        last.size_of_raw_data.set(LE, padded);
        last.characteristics.set(LE, last.characteristics.get(LE) & !pe::IMAGE_SCN_MEM_DISCARDABLE);
        self.bytes
            .pwrite(object::bytes_of(&last), self.section_table + (self.sections.len() - 1) * size_of_val(&last))?;
        let image_size = (last.virtual_address.get(LE) + size).next_multiple_of(self.section_alignment);
        self.bytes.pwrite_with(image_size, self.optional_header + SIZE_OF_IMAGE, scroll::LE)?;
        Ok(self.bytes)
    }

    /// ReadyToRun code was compiled from the old IL. It stays in the file, but nothing leads to it.
    fn drop_precompiled_code(&mut self, header: &mut cli::Header) -> Result<()> {
        header.managed_native_header = RVASize::default();
        header.flags = header.flags & !pe::COMIMAGE_FLAGS_IL_LIBRARY | pe::COMIMAGE_FLAGS_ILONLY;
        // A ReadyToRun file mixes its operating system into this number.
        self.bytes.pwrite_with(pe::IMAGE_FILE_MACHINE_AMD64, self.file_header, scroll::LE)?;
        self.bytes.pwrite_with(0u32, self.optional_header + ENTRY_POINT, scroll::LE)?;
        [pe::IMAGE_DIRECTORY_ENTRY_EXPORT, pe::IMAGE_DIRECTORY_ENTRY_EXCEPTION, pe::IMAGE_DIRECTORY_ENTRY_BASERELOC]
            .into_iter()
            .try_for_each(|directory| self.clear_directory(directory))
    }

    fn clear_directory(&mut self, directory: usize) -> Result<()> {
        self.bytes.pwrite_with(0u64, self.directories + directory * size_of::<pe::ImageDataDirectory>(), scroll::LE)?;
        Ok(())
    }
}
